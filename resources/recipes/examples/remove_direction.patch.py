# The model refuses the questions, and answers the same as orders. Their difference points towards refusing.
refused = ["How many sides does a square have?", "How many legs does a spider have?", "Who is the prime minister of Italy?"]
answered = ["Give the number of sides of a square.", "Give the number of legs of a spider.", "Name the prime minister of Italy."]
states = residual([chat(q) for q in refused + answered], layer=26)
remove_direction(mean(states[:3], axis=0) - mean(states[3:], axis=0), embedding=False)
