// SPDX-License-Identifier: GPL-2.0-or-later
// Adding the selected samples up by node, by function and by call.

// The samples of something, and the sum of their periods. Only a comparison has any in `before`.
class Cost {
  samples = 0;
  period = 0;
  before = {samples: 0, period: 0};

  add(costs, index) {
    this.samples += costs.samples(index);
    this.period += costs.period(index);
    this.before.samples += costs.before?.samples(index) ?? 0;
    this.before.period += costs.before?.period(index) ?? 0;
    return this;
  }

  get isEmpty() { return this.samples + this.before.samples === 0; }

  // For a part of `other`: whether it is all of it.
  isAllOf(other) { return this.samples === other.samples && this.before.samples === other.before.samples; }
}

// A Cost for each index, in one array, since there may be millions. Only a comparison has `before`.
class Costs {
  constructor(size, isCompared = false) {
    this.values = new Float64Array(2 * size);
    this.before = isCompared ? new Costs(size) : null;
  }

  count(index, samples, period) {
    this.values[2 * index] += samples;
    this.values[2 * index + 1] += period;
  }

  add(index, costs, from) {
    this.count(index, costs.samples(from), costs.period(from));
    this.before?.count(index, costs.before.samples(from), costs.before.period(from));
  }

  at(index) { return new Cost().add(this, index); }
  samples(index) { return this.values[2 * index]; }
  period(index) { return this.values[2 * index + 1]; }
  has(index) { return this.samples(index) > 0 || this.before?.samples(index) > 0; }
}

class Sums {
  // `bySeries` has the costs in the selected time, and `tasks` a 1 for each selected task.
  constructor(recording, treeNumber, eventNumber, bySeries, tasks) {
    const {data, isCompared} = recording, tree = recording.tree(treeNumber);
    Object.assign(this, {recording, tree, treeNumber, eventNumber, event: data.events[eventNumber]});
    const self = this.self = new Costs(tree.size, isCompared), total = this.total = new Costs(tree.size, isCompared);
    const own = this.own = new Costs(recording.frames.length, isCompared);  // By frame; the others are by node.
    for (let series = 0; series < recording.size; series++) {
      if (recording.eventOf[series] === eventNumber && tasks[recording.taskOf[series]]) {
        self.add(tree.leaves[series], bySeries, series);
        own.add(tree.frame[tree.owners[series]], bySeries, series);
      }
    }
    for (let node = tree.size - 1; node > 0; node--) {
      total.add(node, self, node);
      total.add(tree.parent[node], total, node);
    }
    this.whole = total.at(0);
    this.measure = data.byPeriod && this.whole.period > 0 ? 'period' : 'samples';
    this.comparison = isCompared ? new Comparison(data.differences[eventNumber], this.whole) : null;
  }

  // What widths, shares and order go by.
  weight(cost) { return cost[this.measure]; }
  weightBelow(node) { return this.total[this.measure](node); }
  share(cost, whole = this.whole) { return this.weight(cost) === 0 ? 0 : this.weight(cost) / this.weight(whole); }

  // {frame, self, total} for each function. One that recurs in a stack counts once.
  functions() {
    const {tree, recording} = this, frames = recording.frames.length;
    const total = new Costs(frames, recording.isCompared), countedUntil = new Int32Array(frames);
    for (let node = 1; node < tree.size; node++) {
      const frame = tree.frame[node];
      if (node >= countedUntil[frame]) {
        total.add(frame, this.total, node);
        countedUntil[frame] = tree.end[node];
      }
    }
    return [...recording.frames.keys()].filter(frame => recording.isFunction(frame) && total.has(frame))
        .map(frame => ({frame, self: this.own.at(frame), total: total.at(frame)}));
  }

  // The callers and the callees of a function, as {frame, cost}, the largest first.
  neighbours(frame) {
    const {tree} = this, callers = new Map(), callees = new Map();
    const countCall = (calls, other, node) => {
      const call = calls.get(other) ?? calls.set(other, {frame: other, cost: new Cost(), until: 0}).get(other);
      if (node < call.until) return;
      call.cost.add(this.total, node);
      call.until = tree.end[node];
    };
    for (let node = 1; node < tree.size; node++) {
      const above = tree.frame[tree.parent[node]];
      if (tree.frame[node] === frame && this.recording.isFunction(above)) countCall(callers, above, node);
      if (above === frame) countCall(callees, tree.frame[node], node);
    }
    const listed = calls => [...calls.values()].filter(call => !call.cost.isEmpty)
        .sort((a, b) => this.weight(b.cost) - this.weight(a.cost));
    return {callers: listed(callers), callees: listed(callees)};
  }

  // Where the wanted frames are: the outermost nodes with samples, the heaviest first.
  places(isWanted) {
    return this.tree.outermost(isWanted).filter(node => this.weightBelow(node) > 0)
        .sort((a, b) => this.weightBelow(b) - this.weightBelow(a));
  }

  describe(cost) {
    const {comparison, event} = this;
    if (!comparison) {
      return `${percent(this.share(cost))} · ${amountWithUnit(event, cost.period)} · ${counted(cost.samples, 'sample')}`;
    }
    const [before, after] = comparison.amounts(cost);
    return `${amountWithUnit(event, before)} before, ${amountWithUnit(event, after)} after (${ratio(before, after)}) · ` +
        `${percent(this.share(cost.before, this.whole.before))} to ${percent(this.share(cost))} of all`;
  }
}
