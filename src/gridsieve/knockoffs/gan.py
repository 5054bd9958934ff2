"""KnockoffGAN as a scikit-learn transformer. JAX is imported when one is fitted."""

from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd

from gridsieve.errors import GridsieveError, InputError, check_between, check_choice, check_whole
from gridsieve.knockoffs.checks import Floats, Indices, Reals, Seed
from gridsieve.knockoffs.gaussian import estimated_maps
from gridsieve.knockoffs.groups import Groups
from gridsieve.knockoffs.sampler import KnockoffSampler


class KnockoffGAN(KnockoffSampler):
    """Knockoffs from a generator trained against a swap discriminator, a WGAN critic and MINE.

    After Jordon, Yoon and van der Schaar (2019), as the fault paper's section 3 gives it. It assumes no
    distribution, and its guarantee is approximate: see `exchangeability`. It runs on JAX's default device.

    Each of `rounds` is five steps of the adversaries and one of the generator. `information_weight`,
    `critic_weight` and `penalty_weight` are the paper's λ, μ and η. `history_` has each round's objectives.

    Left to those three, the generator ends far from exchangeable. So by default it starts as second-order
    knockoffs, and `moment_weight` holds it to their moments. `KnockoffGAN.as_published()` does neither.
    """

    def __init__(
        self,
        *,
        rounds: int = 2000,
        batch_size: int = 128,
        learning_rate: float = 1e-4,
        information_weight: float = 0.01,
        critic_weight: float = 1.0,
        penalty_weight: float = 10.0,
        moment_weight: float = 3.0,
        start: str = "gaussian",
        groups: Groups = None,
        random_state: Seed = None,
    ) -> None:
        self.rounds = rounds
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.information_weight = information_weight
        self.critic_weight = critic_weight
        self.penalty_weight = penalty_weight
        self.moment_weight = moment_weight
        self.start = start
        self.groups = groups
        self.random_state = random_state

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's GAN: a random start, λ = 1 and no moment term. `settings` are any others."""
        return cls(**{"start": "random", "information_weight": 1.0, "moment_weight": 0.0, **settings})

    def _check_settings(self) -> None:
        check_choice("start", self.start, ("gaussian", "random"))
        check_whole("rounds", self.rounds)
        check_whole("batch_size", self.batch_size, least=2)
        check_between("learning_rate", self.learning_rate, 0)
        for name in ("information_weight", "critic_weight", "penalty_weight", "moment_weight"):
            check_between(name, getattr(self, name), 0, closed=True)
        if not (find_spec("jax") and find_spec("optax")):
            raise GridsieveError(
                'KnockoffGAN needs JAX and optax. Install the gan extra (pip install ".[gan]" in '
                "gridsieve's folder), or use GaussianKnockoffs."
            )

    def _learn(self, standard: Floats, correlation: Floats, groups: Indices) -> None:
        from gridsieve.knockoffs import networks, training

        d = standard.shape[1]
        random = np.random.default_rng(self._seed)
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        if self.start == "gaussian":
            maps = estimated_maps(standard, correlation, groups, self.independence_)
            self.relaxed_ = maps.relaxed
            untrained = networks.linear_generator(maps.from_features, maps.from_noise)
        else:
            untrained = networks.random_network(random, 2 * d, d, d)
        generator, history = training.train(
            untrained,
            networks.random_adversaries(random, d),
            standard.astype(np.float32),
            first[group].astype(np.int32),
            self._seed,
            training.Rates(*(float(getattr(self, name)) for name in training.Rates._fields)),
            rounds=int(self.rounds),
            batch_size=int(self.batch_size),
        )
        self.generator_ = [np.asarray(weights) for weights in generator]
        if not all(np.isfinite(weights).all() for weights in self.generator_):
            raise InputError(f"Training diverged. Lower learning_rate from {self.learning_rate:g}.")
        self.history_ = pd.DataFrame(np.asarray(history), columns=["swap", "critic", "information"])

    def _draw(self, standard: Reals, noise: Reals) -> Reals:
        import jax

        from gridsieve.knockoffs import networks

        drawn = jax.jit(networks.generate)(
            networks.network(*self.generator_), standard.astype(np.float32), noise.astype(np.float32)
        )
        return np.asarray(drawn, np.float64)
