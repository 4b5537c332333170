"""Presidio's analyzer and anonymizer for LiteLLM's guardrail: `PORT`, in its own environment.

It loads no language model, which makes it as fast as Presidio can be, and blind to names.
"""

import sys

import tldextract
from aiohttp import web
from presidio_analyzer import AnalyzerEngine, RecognizerRegistry
from presidio_analyzer import predefined_recognizers as stock
from presidio_analyzer.nlp_engine import NoOpNlpEngine
from presidio_anonymizer import AnonymizerEngine, RecognizerResult

_RECOGNIZERS = ("KrRrn", "KrFrn", "KrPassport", "KrDriverLicense", "CreditCard", "Email")


def build() -> web.Application:
    # The stock extractor downloads a list of suffixes.
    offline = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    tldextract.extract = offline  # type: ignore[assignment]
    recognizers = [
        stock.PhoneRecognizer(supported_language="ko", supported_regions=["KR"]),
        *(getattr(stock, f"{name}Recognizer")(supported_language="ko") for name in _RECOGNIZERS),
    ]
    analyzer = AnalyzerEngine(
        RecognizerRegistry(recognizers, supported_languages=["ko"]),
        NoOpNlpEngine(models=[{"lang_code": "ko", "model_name": "none"}]),
        supported_languages=["ko"],
    )
    anonymizer = AnonymizerEngine()

    async def analyze(request: web.Request) -> web.Response:
        body = await request.json()
        found = analyzer.analyze(body["text"], body["language"])
        return web.json_response([span.to_dict() for span in found])

    async def anonymize(request: web.Request) -> web.Response:
        body = await request.json()
        spans = [RecognizerResult.from_json(span) for span in body["analyzer_results"]]
        masked = anonymizer.anonymize(body["text"], spans)
        return web.json_response(text=masked.to_json())

    app = web.Application()
    app.add_routes([web.post("/analyze", analyze), web.post("/anonymize", anonymize)])
    return app


if __name__ == "__main__":
    web.run_app(build(), host="127.0.0.1", port=int(sys.argv[1]))
