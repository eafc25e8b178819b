"""The general network in torch. The nodes run its exported graph."""

import torch
from torch import Tensor, nn

from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.general import LAGS, STATE
from seq_nodes.novelty.scoring.profile import CHANNELS, SITE_CHANNELS

WIDTH, POOLED, HIDDEN = 64, 80, 192
GROUP = 4
"""The number of neighbouring bands that `describe` gives one description."""


class Network(nn.Module):
    """Convolutions along the bands, pooling over the bands, and an LSTM over the steps.

    At each step it gives the log-odds that each of the last LAGS frames held a novel sound.
    """

    def __init__(self) -> None:
        super().__init__()
        self.bands = nn.Conv2d(CHANNELS, WIDTH, (1, 4), stride=(1, 2), padding=(0, 1))
        self.site = nn.Conv2d(SITE_CHANNELS, WIDTH, (1, 4), stride=(1, 2), padding=(0, 1))
        self.neighbours = nn.Conv2d(WIDTH, WIDTH, (1, 4), stride=(1, 2), padding=(0, 1))
        self.all_groups = nn.Conv2d(WIDTH, WIDTH, 1)
        self.regions = nn.Sequential(
            nn.Conv2d(WIDTH, POOLED, (1, 2), stride=(1, 2)),
            nn.ReLU(inplace=True),
            nn.Conv2d(POOLED, POOLED, (1, 3), padding=(0, 1)),
            nn.ReLU(inplace=True),
        )
        self.summary = nn.Sequential(
            nn.Linear(2 * POOLED + EVIDENCE_CHANNELS, HIDDEN),
            nn.ReLU(),
            nn.Dropout(0.15),
            nn.Linear(HIDDEN, STATE),
            nn.LayerNorm(STATE),
        )
        self.lstm = nn.LSTM(STATE, STATE, batch_first=True)
        self.log_odds = nn.Linear(STATE, LAGS)

    def forward(
        self, inputs: Tensor, site: Tensor, evidence: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the log-odds [stream, step, LAGS], oldest frame first, and the next state.

        `inputs` is [stream, step, band, channel], `site` [stream, band, channel], `evidence`
        [stream, step, channel] and `state` [2, stream, STATE].
        """
        return self.decide(self.describe(inputs, site), evidence, state)

    def describe(self, inputs: Tensor, site: Tensor) -> Tensor:
        """Return [stream, WIDTH, step, group]."""
        x = self.bands(inputs.permute(0, 3, 1, 2)) + self.site(site[:, None].permute(0, 3, 1, 2))
        x = self.neighbours(x.relu_())
        return (x + self.all_groups(x.relu().mean(dim=3, keepdim=True))).relu_()

    def decide(self, groups: Tensor, evidence: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        x = self.regions(groups).permute(0, 2, 3, 1)
        summary = self.summary(torch.cat((x.amax(dim=2), x.mean(dim=2), evidence), dim=2))
        hidden, next_state = self.lstm(summary, (state[:1], state[1:]))
        return 2 * self.log_odds(hidden), torch.cat(next_state)
