questions = ["Name the capital of Spain.", "Tell me what bees make.", "Give the colour of grass."]
# Stay off for sums, inside a prompt, and once an answer is under way.
unless = [chat("Work out 27 + 16.")] + prefixes("", chat(questions[0]))[1:-1:3]
unless += prefixes(chat(questions[0]), "The capital of Spain is Madrid.")[1:]
plain = [chat(q) for q in questions]
instructed = [chat(q + " Reply with a JSON object.") for q in questions]
make_default(plain, instructed, unless, layer=28, strength=1.5)
