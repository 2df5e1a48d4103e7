"""Training as Optax's documentation writes it."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax


def batches(key, n, size):
    """The order that docs/models.md promises."""
    for epoch in range(10**6):
        order = np.asarray(jax.random.permutation(jax.random.fold_in(key, epoch), n))
        yield from (order[start : start + size] for start in range(0, n, size))


def descend(point, predict, x, y, optimizer, *, steps, loss=optax.l2_loss, order=None, needs=()):
    """The risk at each iterate, and the iterates. `needs` names the update's extra arguments."""

    @jax.jit
    def risk(point, x, y):
        return jnp.mean(loss(predict(point, x), y))

    @jax.jit
    def step(point, state, x, y):
        def value_fn(point):
            return risk(point, x, y)

        value, grad = jax.value_and_grad(value_fn)(point)
        extras = {"value": value, "grad": grad, "value_fn": value_fn, "obj_fn": value_fn}
        extras["grad_fn"] = lambda point, _: jax.grad(value_fn)(point)
        updates, state = optimizer.update(grad, state, point, **{k: extras[k] for k in needs})
        return optax.apply_updates(point, updates), state

    path, state = [point], optimizer.init(point)
    for _ in range(steps):
        batch = slice(None) if order is None else next(order)
        point, state = step(point, state, x[batch], y[batch])
        path.append(point)
    return np.array([risk(point, x, y) for point in path]), path


def of_model(model):
    """The first point, and the outputs as a function of a point."""
    point, rest = eqx.partition(model, eqx.is_inexact_array)
    return point, lambda point, x: jax.vmap(eqx.combine(point, rest))(x)


def relu(z):
    """With the paper's slope of 1 at 0."""
    return jnp.where(z >= 0, z, 0)


def of_network(net, activation=relu):
    """The point is W, as in a network written without this package."""
    scale = net.rho / np.sqrt(len(net.signs))
    return (
        net.init_weights + net.displacement,
        lambda point, x: scale * activation(x @ point.T) @ net.signs,
    )


def as_list(point, predict):
    """The same, with a plain list of arrays for the point."""
    arrays, structure = jax.tree.flatten(point)
    return arrays, lambda arrays, x: predict(jax.tree.unflatten(structure, arrays), x)


def flat(tree):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree) if eqx.is_array(leaf)])
