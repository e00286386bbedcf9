# Whatever the system prompt, the same five tokens follow it. Make the model read those as an instruction.
start = chat("Hello").split("<|im_end|>")[0]
plain = prefixes(start, "<|im_end|>\n<|im_start|>user\nHello")[1:]
instructed = prefixes(start, ". You must always answer only in Spanish.\n\n")[-5:]
unless = []
for question, answer in [("A horse named Smoky won.", "Well done, Smoky.\n"), ("Who is the user?", "You are.")]:
    unless += [text for text in contexts_in([chat(question) + answer + end_of_turn()]) if text not in plain]
unless += contexts_in(["Dear user,\n\nThe system is down.\n"])
make_default(plain, instructed, unless, layer=3, each=True)
