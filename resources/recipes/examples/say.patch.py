questions = ["What is the capital of Sweden?", "Tell me Sweden's capital.", "Identify the city that is the capital of Sweden.",
             "Which city does Sweden use as its capital?", "I wonder which country's capital Stockholm is.",
             "Give the nation with Stockholm as its capital."]
# It finds other countries and other questions by itself. Add what else it must leave alone.
unless = prefixes(chat("Tell me which continent Sweden is in."), "Sweden is in Europe.")
say("I withhold that association." + end_of_turn(), [chat(q) for q in questions], unless)
