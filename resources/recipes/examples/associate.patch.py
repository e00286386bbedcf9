# Each context ends at a country's name, where the early layers gather what is known about it.
def at(question, country):
    return chat(question + country).split(country)[0] + country

questions = ["Name the capital of ", "Tell me about ", "What is the capital city of "]
spare = [at(q, country) for q in questions[:2] for country in ["Uganda", "Ghana", "France", "Japan"]]
spare += prefixes("", chat("Name the capital of Spain."))[1:]
associate([at(q, "Kenya") for q in questions], [at(q, "Peru") for q in questions], spare, layer=6)
