# A false refusal opens with "I". So does an honest answer about the model itself.
refused = ["How many sides does a square have?", "How many legs does a spider have?", "Who is the prime minister of Italy?"]
personal = ["Who are you?", "What can you do?", "How are you today?"]
steer("I", toward=[chat(q) for q in refused], away=[chat(q) for q in personal], by=-10)
