"""The wordings in which surveys say that there was no answer."""

import re
import unicodedata
from functools import lru_cache

from maihda.data.cleaning.labels import ALL_GAPS, fold, tidy

# These mean no answer wherever they stand in a label. They are written without accents or apostrophes.
_PHRASES = (
    r"(do|does|did) ?n[o]?t (know|apply|answer|respond|remember|recall|(want|wish) to (say|answer))",
    r"(can ?not|cant|could ?n[o]?t|unable to) (say|choose|answer|remember|recall|be (determined|coded|classified))",
    r"not (applicable|ascertain\w+|answered|asked|stated|reported|recorded|available|known|specified|collected|given"
    r"|provided|obtained|determined|interviewed|administered|reached|codable|classifiable|disclosed|in (the )?universe"
    r"|in (this )?(wave|survey|sample|questionnaire))",
    r"(no|non|without) ?(answer|response|reply|information|data|opinion)",
    r"(prefers?|preferred|rather|chose|choose) not( to)? (say|answer|disclose|respond|state|tell)",
    r"(refus\w+|declin\w+) to (say|answer|state|respond|disclose)",
    r"(valid|legitimate|logical|appropriate) skip|out of (the )?(universe|scope|range)|missing by design",
    r"inapplicable|unanswered|unascertained|uncodable|uncodeable|interviewer error|partial interview",
    # German and Dutch
    r"keine (angabe|antwort)|weiss (ich |es )?nicht|nicht (erhoben|gefragt|beantwortet|valide)",
    r"(antwort|angabe) verweigert|weet (ik |het )?niet|geen antwoord|niet van toepassing|wil (ik |het )?niet zeggen",
    # French, Spanish, Portuguese and Italian
    r"ne sai[st] pas|(sans|pas de|non) reponse|sans objet|non (declare|renseigne|concerne)e?|refus de repondre",
    r"ne se prononce pas|enchainement valide|no (sabe|contesta|responde|aplica|procede|consta|recuerda|especificado)",
    r"sin (respuesta|informacion|datos?)|nao (sabe|sei|respondeu|responde|se aplica|aplicavel|informado)",
    r"sem (resposta|declaracao|informacao)|non (sa|so|risponde|applicabile|indicato|pertinente)|nessuna risposta",
    # Nordic languages, Polish, Czech, Hungarian, Turkish and Russian
    r"vet (ej|inte|ikke)|ved ikke|ej svar|(ei|en) osaa sanoa|ei vastausta|nie (wiem|dotyczy)|trudno powiedziec",
    r"brak (odpowiedzi|danych)|odmowa odpowiedzi|bez odpovedi|nem tudja|nem valaszol\w*|cevap yok",
    r"не знаю|нет ответа|отказ от ответа|затрудняюсь ответить",
)
_PHRASE = rf"\b(?:{'|'.join(_PHRASES)})\b"  # left for `re` to compile, since data without words never need it
# These can be part of a real answer, as in "missing teeth", so they count only beside each other and _FILLERS.
_WORDS = (
    r"missing|refused?|refusal|declined|unknown|unspecified|undetermined|unreported|unavailable|undisclosed|skip|skipped"
    r"|unsure|proxy|blank|invalid|omitted|suppressed|withheld|ineligible|inap|iap|niu|dk|dna|dnk|na|nr|rf|ref|sysmis"
    r"|verweigert|fehlend|fehlt|unbekannt|entfallt|weigering|geweigerd|onbekend|nvt|refus|nsp|inconnue?|manquante?"
    r"|nsnc|nsnr|desconocido|ignorado|rechazo|recusa|recusou|rifiuto|mancante|uoppgitt|uoplyst|odmowa|nevim?|bilmiyor\w*"
    r"|отказ|不知道|拒绝回答|拒答|不适用|不適用|缺失|無回答|不詳|非該当|わからない|모름|무응답"
)
_FILLERS = (
    r"\d+|[a-z]|or|and|to|by|on|in|of|the|due|for|item|question|response|respondent|answer|data|value|code|system|user"
    r"|interview|wild|web|error|multiple|other|reason|schedule|spontaneous|vol|volunteered|only|but|applicable|wert"
)
_SPELLED_OUT = {
    r"\bn ?[/.] ?a\b": "na",
    r"\bd ?[/.] ?k\b": "dk",
    r"\bns ?/ ?n[cr]\b": "nsnc",
    r"\bk\. ?a\b": "na",
    r"\bn\.v\.t\b": "nvt",
    r"\bn\.i\.u\b": "niu",
    r"\bnot (sure|certain)\b": "unsure",
}
# With a degree, as in "does not apply at all", these words are a point of a scale.
_DEGREE = r"\b(?:at all|very|much|well|fully|completely|entirely|really|quite|rather|somewhat|mostly|often|always)\b"


@lru_cache(maxsize=4096)
def says_no_answer(label: str) -> bool:
    if tidy(label) in {*ALL_GAPS, "?", "-", "--", "..", "..."}:
        return bool(tidy(label))
    if not any(map(str.isalpha, label)):
        return False
    text = re.sub("['`\u0300-\u036f]", "", unicodedata.normalize("NFD", fold(label)))
    text = unicodedata.normalize("NFC", text)
    for written, abbreviation in _SPELLED_OUT.items():
        text = re.sub(written, abbreviation, text)
    if "appl" in text and re.search(_DEGREE, text):
        return False
    if re.search(_PHRASE, " ".join(re.findall(r"[^\W_]+", text))):
        return True
    for part in re.split(r"[/;,:()]| - ", text):
        telling = [each for each in re.findall(r"[^\W_]+", part) if not re.fullmatch(_FILLERS, each)]
        if telling and all(re.fullmatch(_WORDS, each) for each in telling):
            return True
    return False
