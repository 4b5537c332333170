"""Puts the recognizers in their order of precedence."""

from pii_gateway.detection.detector import Detector
from pii_gateway.detection.health.recognizer import HealthRecognizer, build_health_finder
from pii_gateway.detection.names.people import PeopleRecognizer
from pii_gateway.detection.names.recognizer import build_name_recognizer
from pii_gateway.detection.operator_config import DetectionConfig
from pii_gateway.detection.operator_rules import AllowList, OperatorRules, PluggedRecognizer
from pii_gateway.detection.words import compile_finders


def build_detector(config: DetectionConfig | None = None, remembered: int = 8192) -> Detector:
    """The rules first, then the operator's plug-ins in their order, then names and health.

    Up to `remembered` clean texts skip their next scan, unless a plug-in's answer may vary.
    """
    config = config or DetectionConfig()
    plugins = map(PluggedRecognizer, config.recognizers)
    names, health = build_name_recognizer(), build_health_finder()
    compile_finders()
    return Detector(
        [OperatorRules(config), *plugins, HealthRecognizer(health, PeopleRecognizer(names))],
        AllowList(config.allow),
        0 if config.recognizers else remembered,
        names=names,
        health=health,
    )
