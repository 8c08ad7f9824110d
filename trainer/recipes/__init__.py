"""The two ways to make a recommender of a network."""

from trainer.config import Config
from trainer.contract import Shape
from trainer.recipes.default.model import DefaultModel
from trainer.recipes.paper import PaperModel


def build_model(shape: Shape, config: Config) -> DefaultModel | PaperModel:
    return PaperModel(shape, config) if config.recipe == "paper" else DefaultModel(shape, config)
