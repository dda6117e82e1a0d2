"""What nvdisasm's text says of an instruction, to hold the decoder against."""

import re

KINDS = {
    "load": "LD LDG LDL LDS LDSM LDC LDCU ULDC",
    "store": "ST STG STL STS STSM",
    "atomic": "ATOM ATOMG ATOMS",
    "reduction": "RED REDG",
    "copy": "LDGSTS UTMA(LDG|STG|REDG|PF) UBLK.* STAS",
    "texture": "TEX TLD4? TX[DQ] SU(ATOM|LD|ST|RED)",
    "tensor": ".*MMA UTCCP LDTM STTM",
    "fp64": "D(ADD|MUL|FMA|SETP)",
    "fp32": "F(ADD|MUL|FMA)2? FMNMX3? FSETP? FSWZADD FCHK",
    "fp16": "H.*2 VHMNMX",
    "conversion": "[FI]2[FI]P? FRND",
    "special": "MUFU",
    "shuffle": "SHFL VOTE MATCH C?REDUX ELECT MOVM",
    "barrier": "BAR SYNCS ARRIVES WARPGROUP UCGABAR.* UTCBAR",
    "fence": "MEMBAR FENCE CCTL .*ERRBAR UTMA.*",
    "branch": "BRA BRXU? JMP JMXU?",
    "call": "CALL",
    "return": "RET",
    "exit": "EXIT",
    "move": "MOV F?SEL P2R R2P R2UR C?S2R B2R LEPC",
    "control": "NOP B(SSY|SYNC|REAK|MOV|PT) WARPSYNC YIELD .*DEPBAR NANOSLEEP ENDCOLLECTIVE"
    " PREEXIT ACQBULK USET.*",
    "uniform": "U.* VOTEU C?S2UR",
    "integer": ".*",
}
SPACES = {
    "generic": "LD ST ATOM",
    "global": "LDG STG ATOMG REDG? LDGSTS",
    "local": "LDL STL",
    "shared": "LDSM? STSM? ATOMS",
    "constant": "U?LDCU?",
    "": ".*",
}
SIZES = {
    1: "[US]8",
    2: "[US]16",
    8: "[USF]?64 F32x2 B?F16x4 2",
    16: "128 F32x4 B?F16x8 4",
    32: "256",
}


def first_match(table, word):
    patterns = ((key, words.replace(" ", "|")) for key, words in table.items())
    return next((key for key, pattern in patterns if re.fullmatch(pattern, word)), None)


def size_of(name, modifiers):
    modifiers = modifiers[1:] if name.endswith("SM") else modifiers
    return next(filter(None, (first_match(SIZES, word) for word in modifiers)), 4)


def numbers(pattern, text):
    return [int(number) for number in re.findall(rf"\b{pattern}(\d+)\b", text)]


def differences(text, decoded):
    """The keys in which the decoder's line disagrees with the text, with what the text says."""
    negated, guard, opcode, operands = re.match(r"(?:@(!?)U?P(\w) +)?(\S+) *(.*)", text).groups("")
    name, *modifiers = opcode.split(".")
    kind, space = first_match(KINDS, name), first_match(SPACES, name)
    if name == "F2F":
        types = [word for word in modifiers if re.fullmatch(r"B?F\d+", word)]
        kind = {"F64 F32": "widen", "F32 F64": "narrow"}.get(" ".join(types), kind)
    expected = {
        "name": re.sub("^UTC.MMA", "UTCMMA", name),
        "kind": kind,
        "space": space,
        "bytes": size_of(name, modifiers) if space else 0,
        "guard": negated + guard.replace("T", "7") if guard else "7",
        "is_volatile": kind == "load" and bool(re.search(r"\.STRONG\.(GPU|SYS)\b", opcode)),
        "minds_time": bool(re.search("SR_CLOCK|SR_GLOBALTIMER|NANOSLEEP", text)),
    }
    found = dict(decoded)
    if kind in ("branch", "call", "exit", "return"):
        expected["is_conditional"] = bool(guard or re.match(r"!?U?P\d|~?UR\w+,", operands))
    if name == "BRA" or opcode.startswith("CALL.REL") and not numbers("R", operands):
        expected["target"] = int(operands.split()[-1], 16)
    if kind not in ("texture", "tensor", "copy", "barrier", "fence", "control"):
        found["registers"] = sorted(first for first, _ in decoded["writes"] + decoded["reads"])
        expected["registers"] = sorted(numbers("R", operands))
        if "256" in modifiers:
            del expected["registers"]
    results = re.match(r"((U?P\w, )*(U?R\w+(, U?P\w\b(?=,)){0,2})?)", operands)[1]
    if kind not in ("branch", "call", "return", "exit", "copy", "control", "barrier", "fence"):
        has_result = not re.search("SETP|PLOP3|FCHK|R2U?P|UTC|STTM|^SU(ST|RED)", name)
        for key, prefix in ("writes", "R"), ("writes_uniform", "UR"):
            found[key] = [first for first, _ in decoded[key]]
            expected[key] = numbers(prefix, results) if has_result else []
        if kind == "texture" or "256" in modifiers:
            del expected["writes"]
        elif not re.search("VOTE|PLOP3|MNMX|SEL|MMA", name):
            expected["writes_predicates"] = sum({1 << bit for bit in numbers("U?P", results)})
    return {key: value for key, value in expected.items() if found[key] != value}
