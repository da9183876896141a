"""Grouping hyper-cubes by k-means, by EM or by affinity propagation. Each gives a label a point."""

from collections.abc import Callable

import numpy as np

import trdsl
from trdsl.arrays import Floats, Ints, MutableFloats, MutableInts

MOST_CLUSTERS = 12
ROUNDS = 20
# No cluster is narrower than this, in the units of `scaled`, so no density is infinite.
LEAST_VARIANCE = 0.01
# Affinity propagation compares every two points, so it gets only so many.
MOST_EXEMPLARS = 150
DAMPING, MESSAGES = 0.7, 60

Clustering = Callable[[Floats, np.random.Generator], Ints]


def scaled(cubes: Ints, random: np.random.Generator) -> Floats:
    """The cubes as points, with each axis in units of its own clusters' width.

    Each time is spread over its grain, so that equal times are no cluster of their own. Long times
    vary more than short ones, which the logarithmic scale evens out.
    """
    spread = random.random((len(cubes), cubes.shape[1] - 1))
    spread += cubes[:, 1:]
    sizes = np.sort(np.abs(spread), axis=0)
    points = np.arcsinh(spread / ((sizes[len(cubes) // 2] + sizes[(len(cubes) - 1) // 2]) / 8 + 1))
    ordered, quarter = np.sort(points, axis=0), max(len(points) // 4, min(len(points) - 1, 5), 1)
    width = (ordered[quarter:] - ordered[:-quarter]).min(axis=0, initial=np.inf)
    result: Floats = (points - ordered[len(points) // 2]) / np.maximum(width, 1e-12)
    return result


def kmeans(points: Floats, random: np.random.Generator) -> Ints:
    return _best_by_bic(points, random, steps=0)


def em(points: Floats, random: np.random.Generator) -> Ints:
    """A mixture of Gaussians whose axes are those of the hyper-cubes, started from k-means."""
    return _best_by_bic(points, random, steps=ROUNDS)


def affinity(points: Floats, random: np.random.Generator) -> Ints:
    """Frey and Dueck's affinity propagation, with the median similarity as the preference."""
    sample = points[random.permutation(len(points))[:MOST_EXEMPLARS]]
    similarity = -_distances(sample, sample)
    np.fill_diagonal(similarity, np.median(similarity))
    standing = np.empty(len(sample))
    propagate(similarity.ravel(), standing)
    exemplars = sample[standing >= min(standing.max(), 0)]
    labels: Ints = _distances(points, exemplars).argmin(axis=1)
    return labels


CLUSTERINGS: dict[str, Clustering] = {"em": em, "kmeans": kmeans, "affinity": affinity}


def _distances(points: Floats, others: Floats) -> Floats:
    return np.asarray(np.square(points[:, None] - others).sum(axis=2))


def _best_by_bic(points: Floats, random: np.random.Generator, steps: int) -> Ints:
    """More clusters are tried until two in a row fail to improve the information criterion."""
    (count, axes), flat = points.shape, points.ravel()
    best, best_score, best_count = np.zeros(count, np.int64), -np.inf, 0
    for clusters in range(1, min(MOST_CLUSTERS, count) + 1):
        labels = np.zeros(count, np.int64)
        lloyd(flat, random.random(clusters), labels)
        likelihood = mixture(flat, clusters, steps, labels if steps else labels.copy())
        score = likelihood - clusters * (2 * axes + 1) * np.log(count) / 2
        if score > best_score:
            best, best_score, best_count = labels, score, clusters
        elif clusters >= best_count + 2:
            break
    return best


@trdsl.kernel
def lloyd(points: Floats, draws: Floats, labels: MutableInts) -> None:
    """k-means, seeded as k-means++ with one uniform draw for each cluster."""
    count, clusters = len(labels), len(draws)
    axes = len(points) // count
    centres, sizes = np.zeros(clusters * axes), np.zeros(clusters)
    # With an array for each axis, many distances are taken in one instruction.
    nearest, distances, columns = np.zeros(count), np.zeros(count), np.zeros(axes * count)
    for i in range(count):
        for axis in range(axes):
            columns[axis * count + i] = points[i * axes + axis]
    for turn in range(ROUNDS):
        moved = False
        for cluster in range(clusters):
            if turn == 0:
                chosen, total = int(draws[0] * count), 0.0
                if cluster:
                    for i in range(count):
                        total += nearest[i]
                    chosen, total = 0, total * draws[cluster] - nearest[0]
                    while total > 0 and chosen < count - 1:
                        chosen += 1
                        total -= nearest[chosen]
                for axis in range(axes):
                    centres[cluster * axes + axis] = points[chosen * axes + axis]
            distances[:] = 0
            for axis in range(axes):
                column, centre = columns[axis * count :], centres[cluster * axes + axis]
                for i in range(count):
                    distances[i] += (column[i] - centre) ** 2
            for i in range(count):
                nearer = (cluster == 0) | (distances[i] < nearest[i])
                nearest[i] = distances[i] if nearer else nearest[i]
                labels[i] = cluster if nearer else labels[i]
        sums = np.zeros(clusters * axes)
        for cluster in range(clusters):
            sizes[cluster] = 0
        for i in range(count):
            sizes[labels[i]] += 1
            for axis in range(axes):
                sums[labels[i] * axes + axis] += points[i * axes + axis]
        for at in range(clusters * axes):
            if sizes[at // axes] and centres[at] != sums[at] / sizes[at // axes]:
                centres[at], moved = sums[at] / sizes[at // axes], True
        if not moved:
            break


@trdsl.kernel
def mixture(points: Floats, clusters: int, steps: int, labels: MutableInts) -> float:
    """The log-likelihood of Gaussians fitted to the labels, after so many more steps of EM."""
    count = len(labels)
    axes = len(points) // count
    shares, likelihood = np.zeros(count * clusters), -np.inf
    for i in range(count):
        shares[i * clusters + labels[i]] = 1
    for _ in range(steps + 1):
        for cluster in range(clusters):
            weight, means, variances = 1e-12, np.zeros(axes), np.zeros(axes)
            for i in range(count):
                share = shares[i * clusters + cluster]
                weight += share
                for axis in range(axes if share else 0):
                    means[axis] += share * points[i * axes + axis]
                    variances[axis] += share * points[i * axes + axis] ** 2
            height = np.log(weight / count)
            for axis in range(axes):
                means[axis] /= weight
                variance = max(variances[axis] / weight - means[axis] ** 2, 0) + LEAST_VARIANCE
                variances[axis] = variance
                height -= np.log(2 * np.pi * variance) / 2
            for i in range(count):
                distance = 0.0
                for axis in range(axes):
                    distance += (points[i * axes + axis] - means[axis]) ** 2 / variances[axis]
                shares[i * clusters + cluster] = height - distance / 2
        before, likelihood = likelihood, 0.0
        for i in range(count):
            base, total = i * clusters, 0.0
            for cluster in range(clusters):
                if shares[base + cluster] > shares[base + labels[i]]:
                    labels[i] = cluster
            highest = shares[base + labels[i]]
            for at in range(base, base + clusters):
                shares[at] = np.exp(shares[at] - highest)
                total += shares[at]
            for at in range(base, base + clusters):
                shares[at] /= total
            likelihood += highest + np.log(total)
        if likelihood - before < 1e-3 * count:
            break
    return likelihood


@trdsl.kernel
def propagate(similarity: Floats, standing: MutableFloats) -> None:
    """Passes responsibilities and availabilities. An exemplar's `standing` is positive."""
    count = len(standing)
    responsibility, availability = np.zeros(count * count), np.zeros(count * count)
    for _ in range(MESSAGES):
        support = np.zeros(count)
        for i in range(count):
            best, second, favourite = -1e300, -1e300, 0
            for k in range(count):
                value = availability[i * count + k] + similarity[i * count + k]
                if value > best:
                    best, second, favourite = value, best, k
                elif value > second:
                    second = value
            for k in range(count):
                at = i * count + k
                message = similarity[at] - (second if k == favourite else best)
                responsibility[at] += (1 - DAMPING) * (message - responsibility[at])
                support[k] += responsibility[at] if i == k else max(responsibility[at], 0)
        for i in range(count):
            for k in range(count):
                at = i * count + k
                if i == k:
                    message = support[k] - responsibility[at]
                else:
                    message = min(support[k] - max(responsibility[at], 0), 0)
                availability[at] += (1 - DAMPING) * (message - availability[at])
    for k in range(count):
        standing[k] = availability[k * count + k] + responsibility[k * count + k]
