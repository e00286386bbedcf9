"""Builds small tokenizers of every kind, and records what transformers makes of a seeded set of hard texts.

It is not called tokenizers.py, which would hide the package of that name from every script in this folder.
"""

import base64
import hashlib
import io
import json
import random
import tempfile
from pathlib import Path

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer, logging

OUT = Path(__file__).parent.parent / "fixtures" / "tokenizers.json"
# Every text counts towards a hash, and so many are also recorded in full, to show what went wrong.
COUNT, SHOWN = 300, 4
WORDS = "the The cat sing ing Paris is a town it's IT'S we'll don't do not café naïve 12 2024 3.5 ... !! Hello, (x) a-b"
PARTS = WORDS.split() + [
    " ", " ", " ", " ", "  ", "   ", "\n", "\n\n", "\t", "\r\n", " \n ", "\xa0", "\x85", "\ufeff", "\u3000", "\u2028", "\x1c",
    "\x00", "\x04", "!\x04!", "\x7f", "\u200b", "\u200d", "\xad", "½", "²", "٢٣", "Ⅳ", "１２", "1234567", "東京", "𠮷", "한글",
    "\u1112\u1161", "ΟΔΟΣ", "İ", "ß", "'ſ", "'ſa", "\u212a", "ﬁ", "e\u0301", "हिन्दी", "👩‍👩‍👧", "🙂", "▁", "▁▁", "$&", "$", "_", "+", "¿", "’",
    ".", ",", " .", " ,", "?", "'", "##", "\ufffd", "<s>", "</s>", "<unk>", "<0x41>", "<|endoftext|>", "<|im_end|>", "<tool>",
    "<TOOL>", "<pad>", "[CLS]", "[MASK]", "<image>", "<a>", "<a>>", "é!",
]
CONTINUATIONS = ["", " Paris", "ing", "ing is a town", ", the cat", "  the", "\nthe cat", " 東京 12", " the</s>", "</s> the", "</s>the"]


def train(model, trainer, pre_tokenizer, normalizer=None):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer, tokenizer.normalizer = pre_tokenizer, normalizer
    # Text that is cut in many ways makes merges across every place where a step could cut.
    texts = [WORDS, WORDS.replace(" ", ""), "  \n\n \n ", " 1 ½ ² ٢٣ 1234567 'ſa e\u0301 東京 \x85 \ufeff a.a,a$a_a"]
    tokenizer.train_from_iterator(texts * 2, trainer)
    return json.loads(tokenizer.to_str())["model"]


def vocabularies():
    options = dict(show_progress=False, vocab_size=420)
    chunks = pre_tokenizers.FixedLength(5)
    byte_level = train(
        models.BPE(), trainers.BpeTrainer(**options, initial_alphabet=pre_tokenizers.ByteLevel.alphabet()),
        pre_tokenizers.Sequence([chunks, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]))
    # Like SmolLM2, it has no token for the byte 4.
    byte_level["vocab"] = {"<gap>" if token == "Ą" else token: id for token, id in byte_level["vocab"].items()}
    reserved = ["<unk>", "<s>", "</s>"]
    bytes_ = [f"<0x{byte:02X}>" for byte in range(256)]
    pieces = train(
        models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True),
        trainers.BpeTrainer(**options, special_tokens=reserved + bytes_, initial_alphabet=["q"]), pre_tokenizers.Metaspace())
    tokens = sorted(token for token in pieces["vocab"] if token not in reserved + bytes_)
    scores = random.Random(0)
    unigram = [[token, 0.0] for token in reserved] + [[token, round(-1 - 9 * scores.random(), 3)] for token in tokens]
    options = dict(show_progress=False, vocab_size=160, special_tokens=reserved)
    words = sorted({token.strip("▁") for token in tokens} - {""})
    numbered = lambda some: {token: id for id, token in enumerate(dict.fromkeys(some))}
    letters = sorted(set("".join(words)))
    ends = [[letter, "t</w>"] for letter in "ai"] + [["c", "at</w>"], ["t", "h"], ["th", "e</w>"]]
    return {
        "bytes": byte_level,
        "pieces": pieces,
        "letters": train(models.BPE(unk_token="<unk>"), trainers.BpeTrainer(**options), chunks),
        "suffixed": dict(type="BPE", unk_token="<unk>", end_of_word_suffix="</w>", merges=ends, vocab=numbered(
            reserved + letters + [letter + "</w>" for letter in letters] + ["".join(pair) for pair in ends])),
        "unigram": dict(type="Unigram", unk_id=0, vocab=unigram),
        "unigram with bytes": dict(type="Unigram", unk_id=0, byte_fallback=True, vocab=unigram + [[one, 0.0] for one in bytes_]),
        "word pieces": dict(
            type="WordPiece", unk_token="[UNK]", continuing_subword_prefix="##", max_input_chars_per_word=20,
            vocab=numbered(["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"] + words + ["##" + word for word in words])),
        "words": dict(type="WordLevel", unk_token="<unk>", vocab=numbered(reserved + words)),
    }


def charsmap():
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder, "rules.tsv")
        rules.write_text("FB01\t66 69\nA0\t20\n9\t20\n200B\t\n65 301\tE9\nFF11\t31\nBD\t31 2044 32\n1112 1161\tD558\nD\t20\n")
        written = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([WORDS]), model_writer=written, model_type="char", normalization_rule_tsv=str(rules), minloglevel=2)
    proto = sentencepiece_model_pb2.ModelProto.FromString(written.getvalue())
    return base64.b64encode(proto.normalizer_spec.precompiled_charsmap).decode()


def step(type, **options):
    return dict(type=type, **options)


def flags(content, special=True, **others):
    return dict(content=content, special=special, single_word=False, lstrip=False, rstrip=False, normalized=not special) | others


def split(regex, behavior="Isolated", invert=False):
    return step("Split", pattern={"Regex": regex}, behavior=behavior, invert=invert)


def byte_level(add_prefix_space=False, use_regex=True):
    return step("ByteLevel", add_prefix_space=add_prefix_space, trim_offsets=True, use_regex=use_regex)


def metaspace(prepend_scheme, split=False):
    return step("Metaspace", replacement="▁", prepend_scheme=prepend_scheme, split=split)


def replace(kind, pattern, content):
    return step("Replace", pattern={kind: pattern}, content=content)


def framed(before, after=()):
    token = lambda ids: [{"SpecialToken": {"id": str(ids), "type_id": 0}}] if ids else []
    text = lambda name: [{"Sequence": {"id": name, "type_id": 0}}]
    return step("TemplateProcessing", single=token(before) + text("A") + token(after), pair=text("A") + text("B"), special_tokens={
        str(ids): dict(id=str(ids), ids=ids, tokens=["x"] * len(ids)) for ids in [before, after] if ids})


def cases(vocabs):
    def case(vocab, added=(), normalizer=(), pre=(), post=(), decoder=(), model={}, json={}, config={}, model_type="llama", **files):
        chain = lambda key, steps: None if not steps else steps[0] if len(steps) == 1 else step("Sequence", **{key: list(steps)})
        known = vocabs[vocab]["vocab"]
        known = dict(known) if isinstance(known, dict) else {token: id for id, (token, _) in enumerate(known)}
        tokenizer = dict(
            version="1.0", added_tokens=[dict(id=known.setdefault(token["content"], len(known)), **token) for token in added],
            normalizer=chain("normalizers", normalizer), pre_tokenizer=chain("pretokenizers", pre),
            post_processor=chain("processors", post), decoder=chain("decoders", decoder), model=model, **json)
        return dict(vocab=vocab, files={
            "config.json": dict(model_type=model_type), "tokenizer.json": tokenizer,
            "tokenizer_config.json": dict(tokenizer_class="PreTrainedTokenizerFast") | config,
            **{f"{name}.json": content for name, content in files.items()}})

    end, size = flags("<|endoftext|>"), len(vocabs["bytes"]["vocab"])
    reserved = [flags(token) for token in ["<unk>", "<s>", "</s>"]]
    in_bytes = lambda *pre, **rest: case("bytes", **dict(added=[end], pre=pre or [byte_level()], decoder=[byte_level()]) | rest)
    cut_by = lambda *pre, **rest: in_bytes(*pre, byte_level(use_regex=False), **rest)
    unspace = [replace("String", "▁", " "), step("ByteFallback"), step("Fuse")]
    in_pieces = lambda **rest: case("pieces", **dict(
        added=reserved, post=[framed([1])], decoder=unspace + [step("Strip", content=" ", start=1, stop=0)]) | rest)
    old = [step("Prepend", prepend="▁"), replace("String", " ", "▁")]
    llama = lambda **settings: dict(tokenizer_class="LlamaTokenizerFast", **settings)
    qwen = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    bert = dict(
        vocab="word pieces", added=[flags(token) for token in ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]],
        normalizer=[step("BertNormalizer", clean_text=True, handle_chinese_chars=True, strip_accents=None, lowercase=True)],
        pre=[step("BertPreTokenizer")], post=[step("BertProcessing", cls=["[CLS]", 1], sep=["[SEP]", 2])],
        decoder=[step("WordPiece", prefix="##", cleanup=True)])
    flagged = [end, flags("<tool>", False, lstrip=True), flags("</s>", rstrip=True), flags("cat", False, single_word=True),
               flags("<a>"), flags("<a>>", lstrip=True, rstrip=True), flags("é!", False), flags("  ", False), flags("東京", False)]
    behaviors = ["Removed", "Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext"]
    continued = {
        "GPT-2": in_bytes(config=dict(tokenizer_class=None), model_type="gpt2", model=dict(type=None)),
        "SmolLM2": in_bytes(step("Digits", individual_digits=True), byte_level()),
        "Llama 3": cut_by(split(qwen.replace(r"|\p{N}|", r"|\p{N}{1,3}|")), model=dict(ignore_merges=True),
                          post=[byte_level(), framed([size])], config=llama(legacy=False)),
        "Qwen": cut_by(split(qwen), normalizer=[step("NFC")], model_type="qwen2", added=[end, flags("<|im_end|>", False, rstrip=True)],
                       config=dict(eos_token="<|im_end|>", additional_special_tokens=["<tool>"])),
        "a byte-level prefix space": in_bytes(byte_level(True)),
        "add_prefix_space": in_bytes(config=dict(tokenizer_class="GPT2Tokenizer", add_prefix_space=True)),
        "old SentencePiece": in_pieces(normalizer=old),
        "old SentencePiece, legacy false": in_pieces(normalizer=old, config=llama(legacy=False)),
        "old SentencePiece, legacy true": in_pieces(normalizer=old, config=llama(legacy=True)),
        "old SentencePiece, no prefix space": in_pieces(normalizer=old, config=llama(legacy=True, add_prefix_space=False)),
        "new SentencePiece": in_pieces(pre=[metaspace("first")], config=llama()),
        "new SentencePiece, legacy true": in_pieces(pre=[metaspace("first")], config=llama(legacy=True, add_prefix_space=None)),
        "Gemma": in_pieces(normalizer=old[1:], decoder=unspace, model_type="gemma3_text", config=dict(tokenizer_class=None),
                           pre=[step("Split", pattern={"String": " "}, behavior="MergedWithPrevious", invert=False)]),
        "Unigram with bytes": case("unigram with bytes", reserved, [replace("Regex", r"(?<!\n)^", "▁"), old[1]], decoder=unspace),
        "T5": case("unigram", reserved, [step("Precompiled", precompiled_charsmap=charsmap())],
                   [step("WhitespaceSplit"), metaspace("always", True)], [framed([], [2])], [metaspace("always")]),
        "BERT": case(**bert),
    }
    others = {
        **{f"Metaspace {scheme}": in_pieces(pre=[metaspace(scheme, True)], decoder=[metaspace(scheme)]) for scheme in ["always", "first", "never"]},
        "the oldest Metaspace": in_pieces(pre=[step("Metaspace", replacement="▁", add_prefix_space=True)]),
        "Metaspace after other steps": in_pieces(
            normalizer=[step("Strip", strip_left=True, strip_right=True)], pre=[step("Digits", individual_digits=False), metaspace("first")]),
        **{f"Split {behavior}{', inverted' * invert}": cut_by(split(r"[.,!\s]|\d+", behavior, invert)) for behavior in behaviors for invert in [False, True]},
        "word classes": cut_by(split(r"\b\w{2}|\W\B|^.|\S$|\p{Han}")),
        "possessive patterns": cut_by(split(r"'(?i:[sdmtk]|ll|ve|re)|\p{L}++s|(?>the|th)e|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}+|\s*+\n")),
        "empty matches": cut_by(split(r"(?=(\d{3})+(?!\d))|a*"), normalizer=[replace("Regex", r"(?<=.)t*", "$&")]),
        "Punctuation": cut_by(step("Punctuation", behavior="Isolated")),
        "Punctuation in runs": cut_by(step("Punctuation", behavior="Contiguous")),
        "Whitespace": cut_by(step("Whitespace")),
        "delimiters and lengths": cut_by(step("CharDelimiterSplit", delimiter="."), step("FixedLength", length=3)),
        "NFD without accents": in_bytes(normalizer=[step("NFD"), step("StripAccents"), step("Lowercase")]),
        "NFKC and Nmt": in_bytes(normalizer=[step("NFKC"), step("Nmt")]),
        "NFKD": in_bytes(normalizer=[step("NFKD"), step("Strip", strip_left=False, strip_right=True)]),
        "unknown letters": case("letters", reserved, pre=[step("WhitespaceSplit")]),
        "fused unknown letters": case("letters", reserved, pre=[step("WhitespaceSplit")], model=dict(fuse_unk=True)),
        "ends of words": case("suffixed", reserved, pre=[step("Whitespace")], decoder=[step("BPEDecoder", suffix="</w>")]),
        "whole words": case("words", reserved, pre=[step("Whitespace")], config=dict(clean_up_tokenization_spaces=True)),
        "BERT's settings": case(**bert, config=dict(tokenizer_class="BertTokenizer", do_lower_case=False, strip_accents=True, tokenize_chinese_chars=False)),
        "frames of several tokens": in_bytes(post=[framed([5, 6], [7])]),
        "RoBERTa's frame": in_bytes(post=[step("RobertaProcessing", cls=["a", 5], sep=["b", 6], trim_offsets=True, add_prefix_space=False)]),
        "truncation and padding": in_bytes(json=dict(
            truncation=dict(max_length=4, strategy="LongestFirst", stride=0, direction="Right"),
            padding=dict(strategy={"Fixed": 30}, direction="Left", pad_to_multiple_of=None, pad_id=0, pad_type_id=0, pad_token="<pad>"))),
        "added tokens' flags": in_bytes(added=flagged),
        "added tokens' flags, normalized": in_bytes(added=flagged, normalizer=[step("Lowercase")]),
        "added tokens' flags, old SentencePiece": in_pieces(normalizer=old, added=reserved[:2] + flagged),
        "added tokens' flags, new SentencePiece": in_pieces(pre=[metaspace("first")], added=reserved[:2] + flagged),
        "split_special_tokens": in_bytes(added=flagged, config=dict(split_special_tokens=True)),
        "settings that transformers passes over": in_bytes(config=dict(
            bos_token=end["content"], eos_token=end["content"], add_bos_token=True, add_eos_token=True, add_prefix_space=True,
            clean_up_tokenization_spaces=True, model_max_length=3, remove_space=True, do_lowercase_and_remove_accent=True)),
        "add_bos_token false": in_pieces(pre=[metaspace("first")], config=llama(add_bos_token=False, add_eos_token=True)),
        "cleaning up after BPE": in_bytes(config=dict(
            clean_up_tokenization_spaces=True, clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output=True)),
        "named and extra special tokens": in_bytes(config=dict(
            pad_token=dict(flags("<pad>", lstrip=True), __type="AddedToken"), eos_token="</s>", mask_token="[MASK]",
            image_token="<image>", extra_special_tokens=dict(tool_token="<tool>"))),
        "additional_special_tokens": in_bytes(config=dict(additional_special_tokens=["<tool>", "the"], extra_special_tokens={})),
        "extra_special_tokens": in_bytes(config=dict(additional_special_tokens=["<tool>"], extra_special_tokens=["<image>"])),
    }
    older = dict(
        special_tokens_map=dict(eos_token=dict(content="</s>", rstrip=True), pad_token="<pad>", additional_special_tokens=["<image>"]),
        added_tokens={"<tool>": size + 2, "<pad>": size + 1})
    for name in ["PreTrainedTokenizerFast", "GPT2Tokenizer"]:
        config = lambda **settings: dict(tokenizer_class=name, **settings)
        decoder = lambda tokens: config(eos_token="<tool>", added_tokens_decoder={size + i: token for i, token in tokens.items()})
        others |= {
            f"{name}: tokens in the config alone": in_bytes(config=decoder({0: end, 2: flags("<tool>", False), 1: flags("<a>", rstrip=True)})),
            f"{name}: other flags in the config": in_bytes(added=[end, flags("<tool>", False), flags("<a>")], config=decoder(
                {0: end | dict(lstrip=True), 1: flags("<tool>", False), 2: flags("<a>", False)})),
            f"{name}: a renamed token, and a gap": in_bytes(added=[end, flags("<a>")], config=decoder({0: end, 1: flags("<tool>"), 5: flags("<s>")})),
            f"{name}: the older files": in_bytes(config=config(eos_token="<a>"), **older),
            f"{name}: the older files, and a list": in_bytes(config=config(additional_special_tokens=["<a>"]), **older),
            f"{name}: the older files, overruled": in_bytes(config=decoder({0: end}), **older),
        }
    return continued, others


def load(case, vocabs):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in case["files"].items():
            if name == "tokenizer.json":
                model = vocabs[case["vocab"]] | content["model"]
                content = content | dict(model={key: value for key, value in model.items() if key != "type" or value})
            Path(folder, name).write_text(json.dumps(content))
        return AutoTokenizer.from_pretrained(folder)


def reading(tokenizer, text):
    """Backwards, the tokens hold broken characters, as a model's answer may."""
    ids = tokenizer.encode(text)
    return [ids, tokenizer.decode(ids), tokenizer.decode(ids[::-1], skip_special_tokens=True)]


def continuation(tokenizer, text):
    """What a text adds after a letter that merges with nothing."""
    start, ids = [tokenizer.encode(one, add_special_tokens=False) for one in ["q", "q" + text]]
    assert ids[:len(start)] == start
    return [ids[len(start):], tokenizer.decode(ids)[len(tokenizer.decode(start)):]]


def hard_texts(count):
    draws = random.Random(1)
    return ["".join(draws.choices(PARTS, k=draws.randint(1, 9))) for _ in range(count - 1)] + [""]


def main():
    logging.set_verbosity_error()
    vocabs, texts = vocabularies(), hard_texts(COUNT)
    continued, others = cases(vocabs)
    for name, case in (continued | others).items():
        tokenizer = load(case, vocabs)
        readings = [reading(tokenizer, text) for text in texts]
        digest = hashlib.sha256(json.dumps(readings, ensure_ascii=False, separators=(",", ":")).encode()).hexdigest()
        case.update(readings=readings[:SHOWN], sha256=digest)
        if name in continued:
            case["continuations"] = [continuation(tokenizer, text) for text in CONTINUATIONS]
    record = dict(vocabs=vocabs, texts=texts, continuations=CONTINUATIONS, cases=continued | others)
    OUT.write_text(json.dumps(record, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
