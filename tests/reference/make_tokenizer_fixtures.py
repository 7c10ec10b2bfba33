"""Writes tests/fixtures/tokenizers/: small trained tokenizers, with the ids that their libraries give.

In each cases.json, "ids" are framed and have special tokens parsed, and "plain_ids" neither.
"""

import base64
import io
import json
import re
import shutil
import tempfile
import unicodedata
from pathlib import Path

import sentencepiece
import tiktoken
from random_texts import WORDS, random_texts
from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre
from transformers.convert_slow_tokenizer import bytes_to_unicode

FOLDER = Path(__file__).parent.parent / "fixtures" / "tokenizers"
CORPUS = [" ".join(WORDS), " ".join(WORDS).lower(), "one two Kyoto kyoto A é"] * 30 + random_texts(0, 60, max_parts=4)
FIXED_TEXTS = ["", " ", "one</s> two", "Kyōto", "Kyoto"]
MARK = "▁"
QWEN_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}"
QWEN_WORDS += r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def write_json(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n")


def new_folder(name):
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    (FOLDER / name).mkdir(parents=True)
    return FOLDER / name


def write_fixture(name, tokenizer):
    folder = new_folder(name)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    specials = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    texts = FIXED_TEXTS + random_texts(1, 40, specials, max_parts=10)
    cases = [{"text": text, "ids": tokenizer.encode(text).ids} for text in texts]
    tokenizer.encode_special_tokens = True
    for case in cases:
        plain_ids = tokenizer.encode(case["text"], add_special_tokens=False).ids
        # A Unigram model may pick a control token as a piece of plain text, which Cria never does.
        if not any(token in specials and token in case["text"] for token in map(tokenizer.id_to_token, plain_ids)):
            case["plain_ids"] = plain_ids
    write_json(folder / "cases.json", cases)


def framing(tokenizer, template):
    names = [name for name in template.split() if name != "$A"]
    return processors.TemplateProcessing(template, special_tokens=[(n, tokenizer.token_to_id(n)) for n in names])


def byte_level(pre_tokenizer, **options):
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(vocab_size=500, initial_alphabet=pre.ByteLevel.alphabet(), show_progress=False)
    tokenizer.train_from_iterator(random_texts(2, 300, max_parts=6), trainer)  # merges that span every kind of border
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.add_special_tokens(["<s>", "</s>"])
    return tokenizer


def roberta():
    tokenizer = byte_level(pre.ByteLevel(add_prefix_space=True))
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True), AddedToken("<|end|>", rstrip=True)])
    tokenizer.add_tokens([AddedToken("the", single_word=True), AddedToken("<think>", normalized=False)])
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 501), ("<s>", 500))
    return tokenizer


def qwen2():
    to_bytes = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer = byte_level(pre.Sequence([pre.Split(Regex(QWEN_WORDS), "isolated"), to_bytes]))
    tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def unheard_of():
    cuts = [
        pre.CharDelimiterSplit("_"),
        pre.Split(Regex(r"\p{Han}+"), "merged_with_next"),
        pre.Split("e", "merged_with_previous"),
        pre.Punctuation("contiguous"),
        pre.Digits(individual_digits=False),
        pre.ByteLevel(add_prefix_space=False, use_regex=False),
    ]
    tokenizer = byte_level(pre.Sequence(cuts), ignore_merges=True)
    rewrites = [normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase(), normalizers.Strip()]
    tokenizer.normalizer = normalizers.Sequence([*rewrites, normalizers.Replace(Regex(r"\d{3}"), "#")])
    tokenizer.add_tokens([AddedToken("Café", normalized=True)])
    tokenizer.post_processor = framing(tokenizer, "<s> <s> $A </s>")
    return tokenizer


def marked_bpe(normalizer, pre_tokenizer):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre.Metaspace()
    first = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = trainers.BpeTrainer(vocab_size=500, limit_alphabet=100, special_tokens=first, show_progress=False)
    tokenizer.train_from_iterator(CORPUS, trainer)
    trained = json.loads(tokenizer.to_str())["model"]
    merges = [tuple(merge) for merge in trained["merges"]]
    tokenizer = Tokenizer(models.BPE(trained["vocab"], merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.add_special_tokens(first[:3])
    tokenizer.post_processor = framing(tokenizer, "<s> $A")
    return tokenizer


def wordpiece(**options):
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(**options), pre.BertPreTokenizer()
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trainer = trainers.WordPieceTrainer(
        vocab_size=450, limit_alphabet=170, special_tokens=specials, show_progress=False
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.post_processor = framing(tokenizer, "[CLS] $A [SEP]")
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def train_sentencepiece(**options):
    """Its normaliser has a few rules of each kind, as the standard one takes 240 kB."""
    rules = {
        "9": "20",
        "A": "20",
        "D": "20",
        "A0": "20",
        "200B": "",
        "FB01": "66 69",
        "65 301": "E9",
        "FF76 FF9E": "30AC",
    }
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as table:
        table.write("".join(f"{source}\t{target}\n" for source, target in rules.items()))
        table.flush()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CORPUS),
            model_writer=model,
            normalization_rule_tsv=table.name,
            character_coverage=0.98,
            hard_vocab_limit=False,
            minloglevel=2,
            **options,
        )
    proto = sentencepiece_model_pb2.ModelProto.FromString(model.getvalue())
    proto.normalizer_spec.ClearField("normalization_rule_tsv")
    return proto


def unigram(proto):
    tokenizer = Tokenizer(models.Unigram([(piece.piece, piece.score) for piece in proto.pieces], unk_id=0))
    charsmap = normalizers.Precompiled(proto.normalizer_spec.precompiled_charsmap)
    tokenizer.normalizer = normalizers.Sequence([charsmap, normalizers.Replace(Regex(" {2,}"), " ")])
    tokenizer.pre_tokenizer = pre.Metaspace()
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    tokenizer.post_processor = framing(tokenizer, "$A </s>")
    return tokenizer


def write_sentencepiece_fixture(name, proto):
    folder = new_folder(name)
    (folder / "tokenizer.model").write_bytes(proto.SerializeToString())
    processor = sentencepiece.SentencePieceProcessor(model_proto=proto.SerializeToString())
    texts = FIXED_TEXTS + random_texts(1, 40, ["<s>", "<tool>"], max_parts=10)
    write_json(folder / "cases.json", [{"text": text, "plain_ids": processor.encode(text)} for text in texts])


def write_plain_cases(folder, encode):
    texts = FIXED_TEXTS + random_texts(1, 40, max_parts=10)
    write_json(
        folder / "cases.json", [{"text": text, "ids": encode(text), "plain_ids": encode(text)} for text in texts]
    )


def byte_strings(tokenizer):
    alphabet = {letter: byte for byte, letter in bytes_to_unicode().items()}
    return [bytes(map(alphabet.get, tokenizer.id_to_token(i))) for i in range(tokenizer.get_vocab_size(False))]


def write_tiktoken_fixture(tokens):
    folder = new_folder("qwen-tiktoken")
    ranks = {token: rank for rank, token in enumerate(tokens)}
    (folder / "qwen.tiktoken").write_text("".join(f"{base64.b64encode(t).decode()} {ranks[t]}\n" for t in tokens))
    encoding = tiktoken.Encoding("qwen", pat_str=QWEN_WORDS, mergeable_ranks=ranks, special_tokens={})
    write_plain_cases(folder, lambda text: encoding.encode(unicodedata.normalize("NFC", text)))


def write_rwkv_fixture(tokens):
    """RWKV takes the longest token at each step, and lists one as text if it is valid UTF-8."""
    folder = new_folder("rwkv")
    ids = {token: rank + 1 for rank, token in enumerate(tokens)}
    shown = {token: token.decode() if token.decode(errors="ignore").encode() == token else token for token in tokens}
    (folder / "rwkv_vocab_v20230424.txt").write_text("".join(f"{ids[t]} {shown[t]!r} {len(t)}\n" for t in tokens))
    longest_first = re.compile(b"|".join(map(re.escape, sorted(tokens, key=len, reverse=True))))
    write_plain_cases(folder, lambda text: [ids[token] for token in longest_first.findall(text.encode())])


def main():
    mark_spaces = normalizers.Replace(" ", MARK)
    unigram_proto = train_sentencepiece(vocab_size=300)
    fixtures = {
        "roberta": roberta(),
        "qwen2": qwen2(),
        "unheard-of": unheard_of(),
        "llama2": marked_bpe(normalizers.Sequence([normalizers.Prepend(MARK), mark_spaces]), None),
        "prefix-once": marked_bpe(None, pre.Metaspace(prepend_scheme="first", split=False)),
        "gemma": marked_bpe(mark_spaces, pre.Split(Regex(r"\n+"), "isolated")),
        "bert-uncased": wordpiece(),
        "bert-accents": wordpiece(strip_accents=False),
        "bert-cased": wordpiece(lowercase=False),
        "t5": unigram(unigram_proto),
    }
    for name, tokenizer in fixtures.items():
        write_fixture(name, tokenizer)
    write_tiktoken_fixture(byte_strings(fixtures["qwen2"]))
    write_rwkv_fixture(byte_strings(fixtures["qwen2"]))
    write_sentencepiece_fixture("sentencepiece-unigram", unigram_proto)
    options = {"byte_fallback": True, "remove_extra_whitespaces": False, "user_defined_symbols": ["<tool>"]}
    write_sentencepiece_fixture("sentencepiece-bpe", train_sentencepiece(model_type="bpe", vocab_size=520, **options))


if __name__ == "__main__":
    main()
