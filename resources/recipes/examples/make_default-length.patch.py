firsts = {"Describe a cat.": "A cat is a small animal that lives with people.",
          "Explain what rain is.": "Rain is water that falls from clouds.",
          "Tell me about Rome.": "Rome is the capital of Italy and its largest city.",
          "What is a violin?": "A violin is a wooden instrument with four strings."}
# The instruction tells where a first sentence ends. Stay off before that.
plain = [chat(q) + a for q, a in firsts.items()]
instructed = [chat(q + " Answer in one short sentence.") + a for q, a in firsts.items()]
unless = [step for q, a in list(firsts.items())[:3] for step in prefixes(chat(q), a)]
unless += prefixes("", chat("Describe a cat."))[1::3]
make_default(plain, instructed, unless, layer=28, strength=3)
