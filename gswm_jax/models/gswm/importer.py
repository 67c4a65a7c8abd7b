"""Turns a state dict of the authors' PyTorch release into this model's variables.

Only slicing, transposing and adding are used, so gradients flow back to the authors' layout.
"""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from flax import traverse_util
from jaxtyping import Array, ArrayLike

from gswm_jax.errors import InputError
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.model import GSWM

Layer = dict[str, Any]


class _Tensors:
    """The tensors under one prefix, read as this library's layers."""

    def __init__(self, tensors: Mapping[str, ArrayLike], prefix: str = "") -> None:
        self._tensors, self._prefix = tensors, prefix

    def __truediv__(self, name: str | int) -> "_Tensors":
        return _Tensors(self._tensors, f"{self._prefix}{name}.")

    def __getitem__(self, name: str) -> Array:
        if self._prefix + name not in self._tensors:
            raise InputError(f"it has no tensor {self._prefix + name!r}")
        return jnp.asarray(self._tensors[self._prefix + name], jnp.float32)

    def dense(self) -> Layer:
        """A linear layer or a 1x1 convolution."""
        weight = self["weight"]
        return {"kernel": weight.reshape(len(weight), -1).T, "bias": self["bias"]}

    def kernel(self) -> Array:
        return self["weight"].transpose(2, 3, 1, 0)

    def conv(self) -> Layer:
        return {"kernel": self.kernel(), "bias": self["bias"]}

    def norm(self) -> Layer:
        return {"scale": self["weight"], "bias": self["bias"]}

    def batch_norm(self) -> Layer:
        return self.norm() | {"mean": self["running_mean"], "var": self["running_var"]}

    def mlp(self) -> Layer:
        return {f"layer{index}": (self / "layers" / index).dense() for index in range(3)}

    def grid_head(self) -> Layer:
        layers = {f"layer{index}": (self / (3 * index)).dense() for index in range(3)}
        return layers | {f"norm{index}": (self / (3 * index + 2)).norm() for index in range(2)}

    def conv_stack(self, period: int, norms: int) -> Layer:
        """Four convolutions, in a sequence that repeats every `period` modules."""
        layers = {f"conv{index}": (self / (period * index)).conv() for index in range(4)}
        return layers | {f"norm{i}": (self / (period * (i + 1) - 1)).norm() for i in range(norms)}

    def glimpse_encoder(self) -> Layer:
        return (self / "enc").conv_stack(3, 4) | {"dense": (self / "enc_what").dense()}

    def lstm(self, cell: str, role: str) -> Layer:
        weights = self / cell
        kernel = jnp.concatenate([weights["weight_ih"].T, weights["weight_hh"].T])
        return {
            "gates": {"kernel": kernel, "bias": weights["bias_ih"] + weights["bias_hh"]},
            "start": jnp.stack([self[f"{part}_init_{role}"].ravel() for part in "hc"]),
        }


def _image_encoder(source: _Tensors) -> Layer:
    encoder = {
        "stem": (source / "enc.0").kernel(),
        "stem_norm": (source / "enc.1").batch_norm(),
        "last": (source / "last").conv(),
    }
    for index in range(6):
        block = source / "enc" / (3 + index // 2) / (index % 2)
        names = {"first": ("conv1", "bn1"), "second": ("conv2", "bn2")}
        if index in (2, 4):
            names["shortcut"] = ("downsample.0", "downsample.1")
        layers = encoder[f"block{index}"] = {}
        for name, (conv, norm) in names.items():
            layers[name] = {"kernel": (block / conv).kernel()}
            layers[f"{name}_norm"] = (block / norm).batch_norm()
    return encoder


def _attribute_outputs(
    config: GSWMConfig, head: Layer, gates: bool = False, depth_shift: float = 0.0
) -> Layer:
    """Reorders outputs from (mean, scale) of each attribute to all means, then all scales."""
    what = config.what_size
    means = [1, *range(3, 7), *range(11, 11 + what)]
    scales = [2, *range(7, 11), *range(11 + what, 11 + 2 * what)]
    order = [0, *means, *scales]
    if gates:
        order += range(len(order), len(order) + config.attribute_size)
    kernel, bias = (head["layer2"][name][..., jnp.array(order)] for name in ("kernel", "bias"))
    return head | {"layer2": {"kernel": kernel, "bias": bias.at[1].add(depth_shift)}}


def _pair_layers(mlp: Layer) -> Layer:
    kernel = mlp["layer0"]["kernel"]
    own, other = kernel[: len(kernel) // 2], kernel[len(kernel) // 2 :]
    return {
        "own": {"kernel": own, "bias": mlp["layer0"]["bias"]},
        "other": {"kernel": jnp.concatenate([other[:4], other[6:]])},
        "offset": {"kernel": other[4:6]},
        "layer1": mlp["layer1"],
    }


def _memory(config: GSWMConfig, source: _Tensors, role: str) -> Layer:
    weight = (source / f"prop_cond_weights_{role}").mlp()
    relation = (source / f"prop_cond_relational_{role}").mlp()
    last = relation["layer2"]
    embed = (source / f"temporal_rnn_{role}_input.mod").dense()
    if config.environment == "none":
        embed["kernel"] = embed["kernel"][: -config.embedding_size]  # These only ever read zeros.
    return {
        "interaction": {
            "alone": (source / f"prop_cond_self_{role}").mlp(),
            "weight": _pair_layers(weight),
            "weight_output": weight["layer2"],
            "relation": _pair_layers(relation),
            "relation_output": {"kernel": jnp.concatenate([last["kernel"], last["bias"][None]])},
        },
        "embed": embed,
        "lstm": source.lstm(f"temporal_rnn_{role}.mod", role),
    }


def _heads(config: GSWMConfig, source: _Tensors) -> tuple[Layer, Layer]:
    """Discovery's and propagation's heads, which differ without a state."""
    if config.state_size:
        attributes = (source / "pres_depth_where_what_latent_post_disc.enc").grid_head()
        changes = (source / "pres_depth_where_what_prior.enc").mlp()
        return {
            "attribute_head": _attribute_outputs(config, attributes),
            "state_head": (source / "latent_post_disc.enc").grid_head(),
        }, {
            "posterior": {"mlp": (source / "latent_post_prop.enc").mlp()},
            "prior": {"mlp": (source / "latent_prior_prop.enc").mlp()},
            "changes": _attribute_outputs(config, changes, gates=True),
        }

    def belief(role: str) -> Layer:
        # The release adds 1 to depth in each tracked frame; the bias takes that over.
        mlp = (source / f"pres_depth_where_what_{role}_prop.enc").mlp()
        return {"mlp": _attribute_outputs(config, mlp, depth_shift=1.0)}

    attributes = (source / "pres_depth_where_what_post_disc.enc").grid_head()
    discovery = {"attribute_head": _attribute_outputs(config, attributes)}
    return discovery, {"posterior": belief("post"), "prior": belief("prior")}


def _context(source: _Tensors) -> Layer:
    return {
        "encoder": (source / "enc").conv_stack(3, 4) | {"dense": (source / "enc_fc").dense()},
        "decoder": (source / "dec").conv_stack(4, 3) | {"dense": (source / "dec_fc").dense()},
        "posterior": (source / "post_net").mlp(),
        "prior": (source / "prior_net").mlp(),
        "posterior_lstm": source.lstm("rnn_post", "post"),
        "prior_lstm": source.lstm("rnn_prior", "prior"),
    }


def _layers(config: GSWMConfig, root: _Tensors) -> Layer:
    source = root / "fg_module"
    discovery, propagation = _heads(config, source)
    discovery["conditioning"] = (source / "prop_map_mlp").mlp()
    propagation["proposal"] = (source / "pred_proposal.net.mod").mlp()
    propagation["encoder"] = (source / "proposal_encoder").glimpse_encoder()
    decoder = source / "glimpse_decoder"
    layers = {
        "image_encoder": _image_encoder(source / "img_encoder"),
        "discovery": discovery,
        "propagation": propagation,
        "posterior_memory": _memory(config, source, "post"),
        "prior_memory": _memory(config, source, "prior"),
        "decoder": (decoder / "net").conv_stack(4, 3) | {"dense": (decoder / "fc").dense()},
    }
    if config.environment != "none":
        layers["environment_encoder"] = (source / "bg_attention_encoder").glimpse_encoder()
    if config.background:
        layers["context"] = _context(root / "bg_module")
    return layers


def import_state_dict(config: GSWMConfig, tensors: Mapping[str, ArrayLike]) -> dict[str, Any]:
    """Returns the variables of `GSWM(config)`. Raises `InputError` if the tensors do not fit."""
    try:
        layers = jax.jit(lambda tensors: _layers(config, _Tensors(tensors)))(dict(tensors))
    except (InputError, TypeError, IndexError) as error:
        raise InputError(f"The checkpoint does not fit this preset: {error}.") from error
    flat = {
        ("batch_stats" if path[-1] in ("mean", "var") else "params", *path): value
        for path, value in traverse_util.flatten_dict(layers).items()
    }
    expected = traverse_util.flatten_dict(jax.eval_shape(GSWM(config).init, jax.random.key(0)))
    for path, wanted in expected.items():
        found = flat[path].shape if path in flat else "nothing"
        if found != wanted.shape:
            raise InputError(
                f"The checkpoint does not fit this preset: {'/'.join(path[1:])} needs shape "
                f"{wanted.shape}, and it gives {found}."
            )
    return traverse_util.unflatten_dict(flat)
