"""The every-position SASRec and CDIB of the `fast` preset, in PyTorch. Calling a model on a batch gives its loss."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from torch_data import WINDOW, Batch, TrainingLog

WIDTH = 64
HEADS = 2
LAYERS = 2
INNER = 256
DROPOUT = 0.5
DENOISER_WIDTH = 128
DIFFUSION_STEPS = 5
MASK_SHARE = 0.2


def norm() -> nn.Module:
    return nn.LayerNorm(WIDTH, eps=1e-12)


def norm_and_drop() -> nn.Module:
    return nn.Sequential(norm(), nn.Dropout(DROPOUT))


def perceptron(inputs: int, hidden: int, outputs: int, dropout: float = 0) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, outputs))


def initialise(module: nn.Module) -> None:
    if isinstance(module, nn.Linear | nn.Embedding):
        nn.init.normal_(module.weight, std=0.02)
    if isinstance(module, nn.Linear) and module.bias is not None:
        nn.init.zeros_(module.bias)


def mean_of_real(values: Tensor, real: Tensor) -> Tensor:
    return torch.where(real, values.view_as(real), 0).sum() / real.sum()


def distances(device: torch.device) -> Tensor:
    slot = torch.arange(WINDOW, device=device)
    return slot[:, None] - slot


def visibility(batch: Batch) -> Tensor:
    """[rows, slots, slots] true where the second slot is in the first one's window, and not after it."""
    distance = distances(batch.position.device)
    return (distance >= 0) & (distance <= batch.position[..., None])


def info_nce(a: Tensor, b: Tensor, real: Tensor) -> Tensor:
    """Each of the pooled vectors picks its partner from among the others."""
    pooled, real = torch.cat([a, b]), torch.cat([real, real])
    index = torch.arange(pooled.shape[0], device=pooled.device)
    logits = (pooled @ pooled.T).masked_fill((index[:, None] == index) | ~real, -1e9)
    return mean_of_real(functional.cross_entropy(logits, index.roll(a.shape[0]), reduction="none"), real)


class Layer(nn.Module):
    """A post-norm Transformer layer whose attention is biased by distance."""

    def __init__(self) -> None:
        super().__init__()
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH)
        self.output = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = perceptron(WIDTH, INNER, WIDTH)
        self.attention_norm, self.feed_forward_norm = norm(), norm()
        self.drop = nn.Dropout(DROPOUT)
        self.distance_bias = nn.Parameter(-torch.linspace(1, 0.2, HEADS)[:, None] * torch.arange(WINDOW).log1p())

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        query, key, value = self.query_key_value(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = torch.where(visible[:, None], self.distance_bias[:, distances(x.device).abs()], -math.inf)
        mixed = functional.scaled_dot_product_attention(query, key, value, bias, DROPOUT if self.training else 0)
        x = self.attention_norm(x + self.drop(self.output(mixed.transpose(1, 2).flatten(2))))
        return self.feed_forward_norm(x + self.drop(self.feed_forward(x)))


class SasRec(nn.Module):
    def __init__(self, log: TrainingLog) -> None:
        super().__init__()
        self.log = log
        self.items = nn.Embedding(log.items, WIDTH)
        self.input_norm = norm_and_drop()
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.repeat_bias = nn.Parameter(torch.zeros(()))
        self.apply(initialise)

    def encode(self, x: Tensor, visible: Tensor) -> Tensor:
        x = self.input_norm(x)
        for layer in self.layers:
            x = layer(x, visible)
        return x

    def add_repeat_bias(self, scores: Tensor, event: Tensor, views: int) -> Tensor:
        """The compiler fuses a dense mask into the softmax. Without it, touching only the seen items is faster."""
        bias = 10 * self.repeat_bias
        if torch.compiler.is_compiling():
            return (scores.unflatten(0, (views, -1)) + bias * self.log.seen(event)).flatten(0, 1)
        items, counted = self.log.seen_list(event)
        return scores.scatter_add_(1, items.repeat(views, 1), (bias * counted).repeat(views, 1))

    def cross_entropy(self, states: Tensor, batch: Batch) -> Tensor:
        """The sum of the mean losses of one or more views, stacked along the rows."""
        event = batch.event.flatten()
        views = states.shape[0] // batch.event.shape[0]
        scores = self.add_repeat_bias(states.flatten(0, 1) @ self.items.weight.T, event, views)
        losses = functional.cross_entropy(scores, self.log.item[event + 1].repeat(views), reduction="none")
        return mean_of_real(losses.view(views, -1).sum(0), batch.real)

    def forward(self, batch: Batch) -> Tensor:
        return self.cross_entropy(self.encode(self.items(self.log.item[batch.event]), visibility(batch)), batch)


class LearnableMask(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.token_norm, self.user_norm, self.mean_norm = (norm_and_drop() for _ in range(3))
        self.towers = nn.ModuleList(perceptron(WIDTH, WIDTH, WIDTH, DROPOUT) for _ in range(3))
        self.gate = perceptron(3 * WIDTH, WIDTH, 1, DROPOUT)

    def forward(self, embedded: Tensor, users: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """The normalised tokens, and how much of each may change."""
        tokens = self.token_norm(embedded)
        running_mean = (visible / visible.sum(-1, keepdim=True)) @ tokens
        inputs = tokens, self.user_norm(users), self.mean_norm(running_mean)
        features = torch.cat([tower(x) for tower, x in zip(self.towers, inputs, strict=True)], -1)
        return tokens, self.gate(features).sigmoid()


class Diffusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.time = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, DENOISER_WIDTH))
        self.up = nn.Linear(WIDTH, DENOISER_WIDTH, bias=False)
        self.down = nn.Linear(DENOISER_WIDTH, WIDTH)
        self.drop = nn.Dropout(DROPOUT)

        angles = torch.arange(DIFFUSION_STEPS)[:, None] * 10000 ** (-torch.arange(WIDTH // 2) / (WIDTH // 2))
        beta = torch.linspace(1e-5, 2e-3, DIFFUSION_STEPS, dtype=torch.float64)
        signal = (1 - beta).cumprod(0)
        before = signal / (1 - beta)
        self.register_buffer("time_code", torch.cat([angles.cos(), angles.sin()], -1))
        self.register_buffer("signal_and_noise", torch.stack([signal, 1 - signal], -1).sqrt().float())
        self.prediction_weight = (beta * before.sqrt() / (1 - signal)).tolist()
        self.state_weight = ((1 - before) * (1 - beta).sqrt() / (1 - signal)).tolist()

    def denoise(self, x: Tensor, time: Tensor) -> Tensor:
        """As in cdib, the time's share of the first layer is computed once for each step, and serves as its bias."""
        return self.down(functional.gelu(self.up(self.drop(x)) + time))

    def forward(self, clean: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """The regenerated tokens, and the denoising loss."""
        times = self.time(self.time_code)
        window_start = torch.arange(WINDOW, device=clean.device) - batch.position
        step = torch.randint_like(batch.position, DIFFUSION_STEPS).gather(1, window_start)
        signal, noise = self.signal_and_noise[step].split(1, -1)
        predicted = self.denoise(signal * clean + noise * torch.randn_like(clean), functional.embedding(step, times))
        loss = mean_of_real((clean - predicted).square().sum(-1), batch.real)

        x = clean
        for t in reversed(range(DIFFUSION_STEPS)):
            x = self.prediction_weight[t] * self.denoise(x, times[t]) + self.state_weight[t] * x
        return x, loss


class Cdib(SasRec):
    def __init__(self, log: TrainingLog) -> None:
        super().__init__(log)
        self.users = nn.Embedding(log.users, WIDTH)
        self.mask = LearnableMask()
        self.diffusion = Diffusion()
        self.user_norm = norm_and_drop()
        self.conformity = nn.Linear(WIDTH, 2)
        self.register_buffer("popularity", log.target_share**0.05)
        self.apply(initialise)

    def conformity_loss(self, users: Tensor, batch: Batch) -> Tensor:
        mean, spread = self.conformity(users).unbind(-1)
        variance = functional.softplus(spread)
        popularity = self.popularity[self.log.item[batch.event + 1]]
        return mean_of_real((variance + (mean - popularity).square() - 1 - variance.log()) / 2, batch.real)

    def forward(self, batch: Batch) -> Tensor:
        visible = visibility(batch)
        embedded, users = self.items(self.log.item[batch.event]), self.users(self.log.user[batch.event])
        tokens, mask = self.mask(embedded, users, visible)
        generated, diffusion_loss = self.diffusion(mask * tokens, batch)
        view = generated + (1 - mask) * tokens
        states = self.encode(torch.cat([embedded, view]), visible.repeat(2, 1, 1))  # both views in one pass

        users = self.user_norm(users)
        last, real_window = batch.last_slot.clamp(min=0), batch.last_slot >= 0
        last_state, last_view_state = states.view(2, -1, WIDTH)[:, last]
        return (
            self.cross_entropy(states, batch)
            + 0.001 * diffusion_loss
            + 10 * (mean_of_real(mask, batch.real) - MASK_SHARE).square()
            + 5.12 * self.conformity_loss(users, batch)
            + 0.01 * info_nce(users.flatten(0, 1)[last], last_state, real_window)
            - 0.001 * info_nce(last_state, last_view_state, real_window)
        )
