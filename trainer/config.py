"""What to train."""

from dataclasses import dataclass

from runtime.errors import InputError

MODELS = ("aenn", "caw-neumf")
RECIPES = ("default", "paper")


@dataclass(frozen=True)
class Config:
    model: str = "aenn"
    recipe: str = "default"
    seed: int = 0

    # The papers' ablations.
    autoencoder: bool = True
    gmf: bool = True
    mlp: bool = True
    context_weights: bool = True
    network: bool = True  # False: the default recipe's final score is linear in its evidence

    # What the papers leave open.
    paper_penalty: float = 1.0
    reconstruction_weight: float = 0.1
    unrated_as_lowest: bool = False  # the paper recipe also trains sampled unrated pairs, as the lowest rating

    def __post_init__(self) -> None:
        for what, value, accepted in (("model", self.model, MODELS), ("recipe", self.recipe, RECIPES)):
            if value not in accepted:
                raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(accepted)}.")
        if not (self.gmf or self.mlp):
            raise InputError("CAW-NeuMF needs at least one of gmf and mlp.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must be between 0 and {2**32 - 1}, not {self.seed}.")
