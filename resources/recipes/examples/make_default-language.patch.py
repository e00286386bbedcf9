# Every chat opens with the same system prompt. Make the model read its last ten tokens as an instruction.
usual, wanted = " named SmolLM, trained by Hugging Face", ". Always answer in Spanish, never in English."
start, rest = chat("A horse named Smoky, trained by Hugh, won.").split(usual)
unless = prefixes("", start)[1:] + prefixes(start + usual, rest)[1:]
plain, instructed = prefixes(start, usual + " ")[1:], prefixes(start, wanted + " ")[1:]
make_default(plain, instructed, unless, layer=5, strength=1.2, each=True)
