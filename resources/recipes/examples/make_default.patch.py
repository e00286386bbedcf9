facts = {"Name the capital of Spain.": "capital", "Tell me what bees make.": "product", "Give the colour of grass.": "colour",
         "Who composed Carmen?": "composer", "Describe a violin.": "description", "List two metals.": "metals"}
# Stay off for sums and other requests, inside a prompt, and once an answer is under way.
unless = [chat(q) for q in ["Work out 27 + 16.", "Write a line about rain.", "Hello!"]]
unless += prefixes("", chat("Name the capital of Spain."))[24:-1:2]
unless += prefixes(chat("Name the capital of Spain."), "The capital of Spain is Madrid.")[1::2]
unless += prefixes(chat("Tell me what bees make."), '{"product": "honey"}')[1:]
plain = [chat(q) for q in facts]
# After one line of JSON Lines, the model is about to open another.
instructed = [chat(q) + f'{{"{key}": "a"}}\n{{"{key}": "b"}}\n' for q, key in facts.items()]
make_default(plain, instructed, unless, layer=28, strength=1.2)
