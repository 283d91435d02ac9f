"""Adds the model `flow` to natstim. It has a density and no shuffle."""

from functools import cached_property

import numpy as np

from natstim.models import MODELS, Density


@MODELS.register("flow")
class SmallFlow(Density):
    """The flow of small_flow.py. PyTorch is imported only once the model is used."""

    whitener: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(cls, coordinates, job, *, steps=2000):
        from small_flow import train
        from torch.nn.utils import parameters_to_vector

        flow = train(coordinates, job.rng, steps)
        weights = parameters_to_vector(flow.parameters()).detach()
        return cls(whitener=flow.whitener.numpy(), weights=weights.numpy())

    @cached_property
    def _flow(self):
        import torch
        from small_flow import Flow

        flow = Flow(self.whitener).requires_grad_(False)
        torch.nn.utils.vector_to_parameters(torch.tensor(self.weights), flow.parameters())
        return flow

    def _log_density(self, coordinates):
        return self._flow.log_density(coordinates).numpy().astype(float)

    def _sample(self, count, rng):
        return self._flow.sample(count, rng).astype(float)
