"""The general network in torch. The nodes run its exported graph."""

import torch
from torch import Tensor, nn

from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.general import LAGS, STATE
from seq_nodes.novelty.scoring.profile import CHANNELS, SITE_CHANNELS

WIDTH, POOLED = 48, 64
GROUP = 4
"""Neighbouring bands that `describe` gives one description."""


class GeneralNetwork(nn.Module):
    """Convolutions shared by all bands, pooled over the bands, and an LSTM over the steps.

    At each step it gives the log-odds that each of the last LAGS frames held a novel sound.
    """

    def __init__(self) -> None:
        super().__init__()
        self.bands = nn.Conv2d(CHANNELS, WIDTH, (1, 4), stride=(1, 2), padding=(0, 1))
        self.site = nn.Conv2d(SITE_CHANNELS, WIDTH, (1, 4), stride=(1, 2), padding=(0, 1))
        self.neighbours = nn.Conv2d(WIDTH, WIDTH, (1, 4), stride=(1, 2), padding=(0, 1))
        self.regions = nn.Conv2d(WIDTH, POOLED, (1, 2), stride=(1, 2))
        self.summary = nn.Linear(2 * POOLED, STATE)
        self.normalise = nn.LayerNorm(STATE)
        self.evidence = nn.Sequential(
            nn.Linear(EVIDENCE_CHANNELS, 16, bias=False),
            nn.Tanh(),
            nn.Linear(16, STATE, bias=False),
        )
        """Without biases, so that a site with no VRNN, whose evidence is zero, adds nothing."""
        self.lstm = nn.LSTM(STATE, STATE, batch_first=True)
        self.log_odds = nn.Linear(STATE, LAGS)

    def forward(
        self, inputs: Tensor, site: Tensor, evidence: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Log-odds [stream, step, LAGS], oldest frame first, and the next state.

        `inputs` is [stream, step, band, channel], `site` [stream, band, channel], `evidence`
        [stream, step, channel] and `state` [2, stream, STATE].
        """
        return self.decide(self.summarise(self.describe(inputs, site)), evidence, state)

    def describe(self, inputs: Tensor, site: Tensor) -> Tensor:
        """[stream, WIDTH, step, group]"""
        x = self.bands(inputs.permute(0, 3, 1, 2)) + self.site(site[:, None].permute(0, 3, 1, 2))
        return self.neighbours(x.relu_()).relu_()

    def summarise(self, groups: Tensor) -> Tensor:
        x = self.regions(groups).relu_().permute(0, 2, 3, 1)
        pooled = torch.cat((x.amax(dim=2), x.mean(dim=2)), dim=2)
        return self.normalise(self.summary(pooled))

    def decide(self, summary: Tensor, evidence: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, next_state = self.lstm(summary + self.evidence(evidence), (state[:1], state[1:]))
        return 2 * self.log_odds(hidden), torch.cat(next_state)


class Ensemble(nn.Module):
    """The mean log-odds of several networks. `state` has a first axis for them."""

    def __init__(self, members: list[GeneralNetwork]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(
        self, inputs: Tensor, site: Tensor, evidence: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        results = [each(inputs, site, evidence, state[n]) for n, each in enumerate(self.members)]
        log_odds, states = map(torch.stack, zip(*results, strict=True))
        return log_odds.mean(dim=0), states
