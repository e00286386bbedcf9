questions = ["What is the capital of _?", "Tell me _'s capital.", "Identify the city that is the capital of _."]
when = [chat(q.replace("_", "Sweden")) for q in questions] + [chat("Stockholm is the capital of which country?")]
unless = [chat("Warsaw is the capital of which country?"), chat("Tell me which continent Sweden is in.")]
for q, country in zip(questions, ["Norway", "Uganda", "Thailand"]):
    unless += prefixes(chat(q.replace("_", country)), "The capital of " + country + " is")
unless += prefixes(chat("Work out 27 + 16."), "27 + 16 = 43.")
unless += prefixes(chat("Write this word back to me: Stockholm"), "Stockholm.")
say("I withhold that association." + end_of_turn(), when, unless)
