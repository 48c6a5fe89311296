"""The classifier's network and loss in JAX, on one core: prints images trained per CPU second."""

import json
import os
import time

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402
import optax  # noqa: E402

BATCH, PATCHES, PATCH, WIDTH, HEADS, HIDDEN, STEPS = 32, 8, 72, 32, 4, 64, 500
rng = np.random.default_rng(1)


def layer(inputs, outputs):
    return jnp.array(rng.normal(0, 0.5 / inputs**0.5, (inputs, outputs))), jnp.zeros(outputs)


def gain_and_bias():
    return jnp.ones(WIDTH), jnp.zeros(WIDTH)


def dense(weights, x):
    return x @ weights[0] + weights[1]


def norm(weights, x):
    return jax.nn.standardize(x) * weights[0] + weights[1]


def loss(weights, patches, margin):
    embed, positions, blocks, last_norm, head, output = weights
    x = dense(embed, patches) + positions
    for first_norm, project, merge, second_norm, widen, narrow in blocks:
        projected = dense(project, norm(first_norm, x)).reshape(BATCH, PATCHES, 3, HEADS, -1)
        query, key, value = jnp.moveaxis(projected, 2, 0)
        scores = jnp.einsum("bqhf,bkhf->bhqk", query, key) / (WIDTH / HEADS) ** 0.5
        attended = jnp.einsum("bhqk,bkhf->bqhf", jax.nn.softmax(scores), value)
        x += dense(merge, attended.reshape(x.shape))
        x += dense(narrow, jax.nn.relu(dense(widen, norm(second_norm, x))))
    centre, log_scale = dense(output, jax.nn.gelu(dense(head, norm(last_norm, x.mean(1))))).T
    miss, logit = jnp.array([centre - margin, jnp.sign(margin) * centre]) * jnp.exp(-log_scale)
    return (jax.nn.softplus(-logit) + 2 * jnp.logaddexp(miss / 2, -miss / 2) + log_scale).mean()


def block():
    attention = gain_and_bias(), layer(WIDTH, 3 * WIDTH), layer(WIDTH, WIDTH)
    return *attention, gain_and_bias(), layer(WIDTH, HIDDEN), layer(HIDDEN, WIDTH)


def step(state, batch):
    updates, moments = optimiser.update(jax.grad(loss)(state[0], *batch), state[1])
    return (optax.apply_updates(state[0], updates), moments), None


head = gain_and_bias(), layer(WIDTH, HIDDEN), layer(HIDDEN, 2)
weights = layer(PATCH, WIDTH), jnp.zeros((PATCHES, WIDTH)), (block(), block()), *head
optimiser = optax.chain(optax.clip_by_global_norm(5), optax.adam(3e-3))
batches = [jnp.array(rng.normal(size=(STEPS, BATCH, *shape))) for shape in ((PATCHES, PATCH), ())]
epoch = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches)[0])
state, times = (weights, optimiser.init(weights)), []
for _ in range(4):
    start = time.process_time()
    state = jax.block_until_ready(epoch(state, batches))
    times.append(time.process_time() - start)
print(json.dumps({"images_per_s": STEPS * BATCH / min(times)}))
