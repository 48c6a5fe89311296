"""An exactly solvable stand-in for QCD: one Landau mode plus Gaussian bulk noise.

The transition is first order below `am_c`, with a mean-field critical point. Both laws of four
staggered flavours hold exactly: weight ~ exp(6 V beta plaq), and d ln Z / d am = V <pbp>.
"""

import itertools
from dataclasses import dataclass

import numpy as np

STATISTICS = ("mean", "variance", "skewness", "kurtosis")
PHI = np.linspace(-3, 3, 2401)
MASSES = (0.03, 0.05, 0.07, 0.09, 0.11, 0.13)
SIZES = (8, 12, 16)
OFFSETS = (-2.6, -1.1, 0.2, 1.3, 2.7)


def mixture_moments(w, centres, v):
    """Of a mixture of Gaussians with these weights, centres and variances."""
    d = centres - w @ centres
    m2, m3, m4 = (
        w @ (d**2 + v),
        w @ (d**3 + 3 * d * v),
        w @ (d**4 + 6 * d**2 * v + 3 * v**2),
    )
    return dict(zip(STATISTICS, (w @ centres, m2, m3 / m2**1.5, m4 / m2**2)))


def assert_agrees(found, exact, pulls=4):
    for s, value in exact.items():
        assert abs(found[s]["value"] - value) < pulls * found[s]["error"], (s, found[s], value)


@dataclass(frozen=True)
class Landau:
    am_c: float = 0.076
    ridge: tuple = ((4.93, 0), (2.4, 1), (-3.0, 2))  # Terms of beta_c: (coefficient, power of am).
    stiffness: float = 0.002
    mass_slope: float = 20.0
    gap: float = 0.02
    bulk: float = 0.15
    noise: float = 1.2
    drift: float = 0.0  # Of the plaquette with am.

    def beta_c(self, am):
        return sum(c * am**power for c, power in self.ridge)

    def weights(self, beta, am, ns):
        field = 6 * self.gap * (beta - self.beta_c(am))
        potential = self.mass_slope * (am - self.am_c) * PHI**2 / 2 + PHI**4 / 4
        logs = 4 * ns**3 * (field * PHI - self.stiffness * potential)
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()

    def response(self, am):
        return -6 * sum(c * power * am ** (power - 1) for c, power in self.ridge)

    def bulk_response(self, am):
        return self.response(am) + 6 * self.drift / self.bulk

    def pbp(self, am, phi, bulk):
        mode = self.response(am) * self.gap * phi - self.stiffness * self.mass_slope * phi**2 / 2
        return 0.7 + 2 * am + mode + self.bulk_response(am) * bulk

    def pbp_noise(self, phi, ns):
        return self.noise * (1 - 0.3 * np.tanh(phi)) / np.sqrt(4 * ns**3)

    def bulk_law(self, beta, am, ns):
        return self.bulk * (beta - self.beta_c(am)), np.sqrt(self.bulk / (24 * ns**3))

    def width(self, am, ns):
        """The step in beta that moves <plaq> by one standard deviation at the transition."""
        variance = self.gap**2 * self.weights(self.beta_c(am), am, ns) @ PHI**2
        return 1 / (24 * ns**3 * np.sqrt(variance + self.bulk_law(0, am, ns)[1] ** 2))

    def point(self, offset, am, ns):
        return {"beta": self.beta_c(am) + offset * self.width(am, ns), "am": am, "ns": ns}

    def mixture(self, beta, am, ns):
        """pbp is a mixture of Gaussians: their weights, centres and variances."""
        shift, spread = self.bulk_law(beta, am, ns)
        variances = (self.bulk_response(am) * spread) ** 2 + self.pbp_noise(PHI, ns) ** 2
        return self.weights(beta, am, ns), self.pbp(am, PHI, shift), variances

    def exact(self, beta, am, ns):
        return mixture_moments(*self.mixture(beta, am, ns))

    def bin_densities(self, edges, beta, am, ns):
        w, centres, v = self.mixture(beta, am, ns)
        x = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(8) + 0.5) / 8
        density = np.exp(-((x[..., None] - centres) ** 2) / (2 * v)) / np.sqrt(2 * np.pi * v)
        return (density @ w).mean(1)

    def transition(self, am, ns):
        """The point of zero skewness."""
        low, high = -1.5, 1.5
        for _ in range(30):
            middle = (low + high) / 2
            if self.exact(**self.point(middle, am, ns))["skewness"] < 0:
                low = middle
            else:
                high = middle
        return self.point(low, am, ns)

    def rows(self, phi, rng, beta, am, ns):
        bulk = rng.normal(*self.bulk_law(beta, am, ns), len(phi))
        pbp = rng.normal(self.pbp(am, phi, bulk), self.pbp_noise(phi, ns))
        return np.c_[0.5 + self.drift * am + self.gap * phi + bulk, pbp]

    def draw(self, count, rng, **at):
        return self.rows(rng.choice(PHI, count, p=self.weights(**at)), rng, **at)

    def chains(self, count, rng, starts, step, **at):
        """Metropolis chains in the Landau mode, after a tenth as many steps to settle."""
        logs = np.log(np.maximum(self.weights(**at), 1e-300))
        index = np.searchsorted(PHI, starts)
        steps = np.rint(rng.normal(0, step * 400, (count + count // 10, len(starts)))).astype(int)
        thresholds, history = np.log(rng.random(steps.shape)), []
        for move, threshold in zip(steps, thresholds):
            proposal = np.clip(index + move, 0, len(PHI) - 1)
            index = np.where(threshold < logs[proposal] - logs[index], proposal, index)
            history.append(index)
        return [self.rows(phi, rng, **at) for phi in PHI[np.array(history[-count:]).T]]

    def sticky_chains(self, count, rng, tau=100, streams=4, **at):
        """Chains that draw a fresh row only now and then, so that every tau_int is `tau`."""
        fresh = rng.random((streams, count)) < 1 / (tau + 0.5)
        return [self.draw(count + 1, rng, **at)[np.cumsum(moves)] for moves in fresh]

    def grid(self, seed, count=2000, masses=MASSES, sizes=SIZES, offsets=OFFSETS, draw=None):
        rng, ensembles = np.random.default_rng(seed), []
        for am, ns, offset in itertools.product(masses, sizes, offsets):
            at = self.point(offset, am, ns)
            at["beta"] = round(at["beta"], 6)
            ensembles.append(({**at, "nt": 4, "nf": 4}, (draw or self.draw)(count, rng, **at)))
        return ensembles
