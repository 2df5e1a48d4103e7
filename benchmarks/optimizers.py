"""Every optimizer and wrapper of Optax in `train`, against a loop written by hand.

Run `python -m benchmarks.optimizers [NAME ...]`. It exits with 1 if any neither matches the loop
nor is refused for its known cause.
"""

import inspect
import sys

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from optax import contrib

import ntk_consistency as ntk
from corpus import by_hand

STEPS, STEP_SIZE = 4, 0.05
LINE_SEARCH = ["value", "grad", "value_fn"]
NEEDS = {
    "lbfgs": LINE_SEARCH,
    "scale_by_backtracking_linesearch": LINE_SEARCH,
    "scale_by_zoom_linesearch": LINE_SEARCH,
    "polyak_sgd": ["value"],
    "momo": ["value"],
    "momo_adam": ["value"],
    "reduce_on_plateau": ["value"],
    "sophia": ["obj_fn"],
    "sam, opaque": ["grad_fn"],
}
# The only ones that may be refused, with the cause that the error must name.
CAUSES = {
    "dpsgd": "gradient for each example",
    "lookahead": "fast and a slow copy",
    "monitor": "changes its structure",
}


def optimizers():
    """Each function whose first argument is a learning rate."""
    found = {}
    for module in (optax, contrib):
        for name, value in vars(module).items():
            if inspect.isfunction(value) and not name.startswith(("_", "scale_by")):
                first = next(iter(inspect.signature(value).parameters), "")
                if first.endswith("learning_rate"):
                    found[name] = value
    return found | {
        "noisy_sgd": lambda size: optax.noisy_sgd(size, key=0),
        "dpsgd": lambda size: contrib.dpsgd(size, 1.0, 0.1, jax.random.key(0)),
    }


def wrappers():
    sgd, adam = optax.sgd, optax.adam

    def everywhere(value):
        return lambda tree: jax.tree.map(lambda _: value, tree)

    before_sgd = {
        "adaptive_grad_clip": optax.adaptive_grad_clip(0.1),
        "add_decayed_weights": optax.add_decayed_weights(0.1),
        "add_noise": optax.add_noise(0.01, 0.5, 0),
        "centralize": optax.centralize(),
        "clip": optax.clip(0.01),
        "clip_by_block_rms": optax.clip_by_block_rms(0.01),
        "clip_by_global_norm": optax.clip_by_global_norm(0.01),
        "ema": optax.ema(0.9),
        "normalize": contrib.normalize(),
        "scale_by_param_block_norm": optax.scale_by_param_block_norm(),
        "scale_by_param_block_rms": optax.scale_by_param_block_rms(),
        "scale_by_trust_ratio": optax.scale_by_trust_ratio(),
        "zero_nans": optax.zero_nans(),
    }
    after_sgd = {
        "apply_every": optax.apply_every(2),
        "keep_params_nonnegative": optax.keep_params_nonnegative(),
        "monitor": optax.monitor({"norm": optax.stateless(lambda g, _: optax.tree.norm(g))}),
        "reduce_on_plateau": contrib.reduce_on_plateau(patience=1, rtol=0.5),
        "scale_by_backtracking_linesearch": optax.scale_by_backtracking_linesearch(5),
        "scale_by_zoom_linesearch": optax.scale_by_zoom_linesearch(5),
        "snapshot": optax.snapshot("norm", optax.tree.norm),
    }
    return (
        {name: lambda s, t=t: optax.chain(t, sgd(s)) for name, t in before_sgd.items()}
        | {name: lambda s, t=t: optax.chain(sgd(s), t) for name, t in after_sgd.items()}
        | {
            "MultiSteps": lambda s: optax.MultiSteps(adam(s), 2),
            "apply_if_finite": lambda s: optax.apply_if_finite(adam(s), 2),
            "conditionally_mask": lambda s: optax.conditionally_mask(adam(s), lambda k: k != 1),
            "conditionally_transform": lambda s: optax.conditionally_transform(
                adam(s), lambda k: k != 1
            ),
            "flatten": lambda s: optax.flatten(adam(s)),
            "inject_hyperparams": optax.inject_hyperparams(adam),
            "lookahead": lambda s: optax.lookahead(sgd(s), 2, 0.5),
            "masked": lambda s: optax.masked(adam(s), everywhere(True)),
            "mechanize": lambda s: contrib.mechanize(adam(s)),
            "named_chain": lambda s: optax.named_chain(("adam", adam(s))),
            "partition": lambda s: optax.partition({"all": adam(s)}, everywhere("all")),
            "sam": lambda s: contrib.sam(sgd(s), sgd(0.01)),
            "sam, opaque": lambda s: contrib.sam(sgd(s), sgd(0.01), opaque_mode=True),
            "schedule_free": lambda s: contrib.schedule_free(sgd(s), s),
            "selective_transform": lambda s: optax.selective_transform(adam(s), freeze_mask=False),
            "split_real_and_imaginary": lambda s: contrib.split_real_and_imaginary(adam(s)),
        }
    )


def outcome(name, optimizer, model):
    """A short text, and whether it is acceptable."""
    rng = np.random.default_rng(1)
    x, y = ntk.data.unit_rows(rng.normal(size=(7, 3))), rng.choice([-1.0, 1.0], 7)
    options = {"steps": STEPS, "step_size": STEP_SIZE, "loss": optax.l2_loss}
    try:
        run = ntk.train(model, x, y, optimizer=optimizer, **options)
    except ValueError as error:
        return f"refused: {error}", name in CAUSES and CAUSES[name] in str(error)
    start = (by_hand.of_network if isinstance(model, ntk.Network) else by_hand.of_model)(model)
    start = by_hand.as_list(*start) if name == "galore" else start  # it cannot take None
    reference = optimizer(np.float64(STEP_SIZE))  # madgrad rounds a Python float to float32
    risks, _ = by_hand.descend(*start, x, y, reference, steps=STEPS, needs=NEEDS.get(name, ()))
    gap = np.abs(run.risks - risks).max()
    return f"{gap:.0e}", gap < 1e-10


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_disable_most_optimizations", True)  # all the time goes on compiling
    key = jax.random.key(0)
    models = {
        "Network": ntk.init_network(key, m=5, d=3, rho=0.7),
        "MLP": eqx.nn.MLP(3, "scalar", 4, 1, activation=jnp.tanh, key=key),
    }
    everything, failed = optimizers() | wrappers(), []
    for name in sys.argv[1:] or everything:
        found = {kind: outcome(name, everything[name], model) for kind, model in models.items()}
        print(f"{name:34}", *(f"{kind}: {text};" for kind, (text, _) in found.items()), flush=True)
        failed += [f"{name} on {kind}" for kind, (_, is_fine) in found.items() if not is_fine]
    print(f"{len(sys.argv[1:] or everything)} tried. Not matching: {', '.join(failed) or 'none'}.")
    sys.exit(bool(failed))
