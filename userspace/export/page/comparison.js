// SPDX-License-Identifier: GPL-2.0-or-later
// What a cost came to before and after, and whether noise can explain the change.

class Comparison {
  // `difference` is what `dcprof diff` found for the event.
  constructor(difference, whole) {
    Object.assign(this, {difference, whole, changed: new Set(difference.changed)});
  }

  // Like those of `dcprof diff`, they are the means of the runs, and make up for lost samples.
  amounts(cost) {
    const part = (own, all) => all.period > 0 ? own.period / all.period : own.samples / all.samples;
    const [before, after] = this.difference.amounts;
    return [before * part(cost.before, this.whole.before), after * part(cost, this.whole)];
  }

  growth(cost) {
    const [before, after] = this.amounts(cost);
    return after - before;
  }

  // The test of Noise::judge() in analysis/noise.cpp, for the spread that is typical of these runs.
  isBeyondNoise(cost) {
    const {limits, runs, significant} = this.difference;
    if (cost.isAllOf(this.whole)) return significant;
    const amounts = this.amounts(cost);
    const perSample = Math.max(this.difference.perSample,
        ...[cost.before, cost].map(({samples}, side) => samples && amounts[side] * runs[side] / samples));
    const [before, after] = amounts.map(value => value / perSample);
    const stabilised = samples => 2 * Math.asinh(limits.spread * Math.sqrt(samples + 0.375)) / limits.spread;
    const sigma = (stabilised(after) - stabilised(before)) / Math.sqrt(1 / runs[0] + 1 / runs[1]);
    return before * runs[0] + after * runs[1] >= limits.samples && Math.abs(sigma) > limits.sigma &&
        Math.abs(amounts[1] - amounts[0]) > limits.change;
  }

  // 'grew', 'shrank' or 'same'.
  verdict(cost, isSignificant = this.isBeyondNoise(cost)) {
    return !isSignificant ? 'same' : this.growth(cost) > 0 ? 'grew' : 'shrank';
  }

  // For the cost of a function's own code, without regard to inlining: the verdict of `dcprof diff`.
  verdictOfDiff(frame, cost) {
    return this.verdict(cost, this.changed.has(frame));
  }
}

function ratioCell(comparison, cost, verdict = comparison.verdict(cost)) {
  const cell = numberCell(ratio(...comparison.amounts(cost)), `ratio ${verdict}`);
  cell.title = verdict === 'same' ? 'within noise' : `${verdict} beyond noise`;
  return cell;
}
