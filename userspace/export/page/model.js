// SPDX-License-Identifier: GPL-2.0-or-later
// The profile and its sums. Nodes are numbered depth first, so those below node N are the ones
// from N + 1 up to end[N]. Node 0 is the root.

// Reads the numbers of Digits, in html.cpp.
function decode(text) {
  const numbers = new Float64Array(text.length);
  let count = 0;
  for (let at = 0, value = 0, scale = 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= 93) {
      value += (code - 93) * scale;
      scale *= 32;
    } else {
      numbers[count++] = value + (code === 33 ? 31 : code - 61) * scale;
      value = 0;
      scale = 1;
    }
  }
  return numbers.subarray(0, count);
}

const percent = share => `${(100 * share).toFixed(2)}%`;

// The weights of one profile, under one filter.
class Sums {
  constructor(size) {
    this.self = new Float64Array(size);
    this.samples = 0;
  }

  finish(parent) {
    const total = this.total = this.self.slice();
    for (let node = total.length - 1; node > 0; node--) total[parent[node]] += total[node];
    return this;
  }

  share(weight) {
    return weight === 0 ? 0 : weight / this.total[0];
  }
}

class Model {
  constructor(data) {
    this.data = data;
    this.names = data.names;
    this.cells = decode(data.cells);
    this.baseline = data.baseline === undefined ? null : decode(data.baseline);

    const nodes = decode(data.nodes);
    const size = this.size = nodes.length / 2 + 1;
    const parent = this.parent = new Int32Array(size);
    const frame = this.frame = new Int32Array(size).fill(-1);
    const end = this.end = new Int32Array(size).fill(size);
    for (let node = 1; node < size; node++) {
      let above = node - 1;
      for (let steps = nodes[2 * node - 2]; steps > 0; steps--, above = parent[above]) end[above] = node;
      parent[node] = above;
      frame[node] = nodes[2 * node - 1];
    }
  }

  kind(frame) { return frame < 0 ? 'thread' : this.data.frames[frame][0]; }
  isInlined(frame) { return frame >= 0 && this.data.frames[frame][1] === 1; }
  image(frame) { return frame < 0 ? '' : this.data.frames[frame][2]; }
  name(frame) { return frame < 0 ? 'all' : this.names[frame]; }
  label(frame) { return this.name(frame) + (this.isInlined(frame) ? ' (inlined)' : ''); }

  // `tasks` has a 1 for each task to keep. The range is in bins, and does not narrow `overTime`.
  filter(event, tasks, [firstBin, endBin]) {
    const {cells, baseline, data} = this;
    const weightAt = data.byPeriod ? 4 : 3;
    const now = new Sums(this.size);
    this.overTime = new Float64Array(data.bins);
    for (let bin = 0, at = 0; bin < data.bins; bin++) {
      const isInRange = bin >= firstBin && bin < endBin;
      for (let left = cells[at++], node = 0; left > 0; left--, at += 5) {
        node += cells[at];
        if (cells[at + 2] !== event || !tasks[cells[at + 1]]) continue;
        this.overTime[bin] += cells[at + weightAt];
        if (isInRange) {
          now.self[node] += cells[at + weightAt];
          now.samples += cells[at + 3];
        }
      }
    }
    this.now = now.finish(this.parent);

    this.before = baseline && new Sums(this.size);
    for (let at = 0; baseline && at < baseline.length; at += 4) {
      if (baseline[at + 1] !== event) continue;
      this.before.self[baseline[at]] += baseline[at + weightAt - 1];
      this.before.samples += baseline[at + 2];
    }
    this.before?.finish(this.parent);
  }

  // Shares by frame. A function that recurs in a stack counts once.
  byFunction(sums) {
    const self = new Float64Array(this.names.length);
    const total = self.slice();
    const countedUntil = new Int32Array(self.length);
    for (let node = 1; node < this.size; node++) {
      const frame = this.frame[node];
      self[frame] += sums.self[node];
      if (node >= countedUntil[frame]) {
        total[frame] += sums.total[node];
        countedUntil[frame] = this.end[node];
      }
    }
    return {self: self.map(weight => sums.share(weight)), total: total.map(weight => sums.share(weight))};
  }

  // The share of the stacks that have a frame with a 1 in `matches`.
  matchedShare(matches) {
    let weight = 0;
    for (let node = 1; node < this.size;) {
      const isMatch = matches[this.frame[node]];
      if (isMatch) weight += this.now.total[node];
      node = isMatch ? this.end[node] : node + 1;
    }
    return this.now.share(weight);
  }

  // [frame, share] pairs, the largest first.
  neighbours(frame) {
    const callers = new Map(), callees = new Map();
    const count = (arcs, other, node) => {
      const arc = arcs.get(other) ?? arcs.set(other, {weight: 0, until: 0}).get(other);
      if (node < arc.until) return;
      arc.weight += this.now.total[node];
      arc.until = this.end[node];
    };
    for (let node = 1; node < this.size; node++) {
      const above = this.frame[this.parent[node]];
      if (this.frame[node] === frame && this.kind(above) !== 'thread') count(callers, above, node);
      if (above === frame) count(callees, this.frame[node], node);
    }
    const listed = arcs => [...arcs].map(([other, arc]) => [other, this.now.share(arc.weight)])
        .filter(arc => arc[1] > 0).sort((a, b) => b[1] - a[1]);
    return {callers: listed(callers), callees: listed(callees)};
  }

  isBeyondNoise(now, before) {
    const a = this.now.samples, b = this.before.samples;
    const pooled = (now * a + before * b) / (a + b);
    return Math.abs(now - before) > this.data.noise * Math.sqrt(pooled * (1 - pooled) * (1 / a + 1 / b)) + 1e-9;
  }
}

// A box of the flame graph. Its children are made when they are first drawn, so the work goes
// with what is on the screen.
class Box {
  constructor(model, parent, frame) {
    Object.assign(this, {model, parent, frame, depth: parent ? parent.depth + 1 : 0, weight: 0, before: 0});
  }

  get children() {
    return this.made ??= this.makeChildren().filter(box => box.weight > 0);
  }
}

class CallerFirstBox extends Box {
  constructor(model, parent = null, node = 0) {
    super(model, parent, model.frame[node]);
    this.node = node;
    this.weight = model.now.total[node];
    this.before = model.before?.total[node] ?? 0;
  }

  makeChildren() {
    const {model} = this, boxes = [];
    for (let node = this.node + 1; node < model.end[this.node]; node = model.end[node]) {
      boxes.push(new CallerFirstBox(model, this, node));
    }
    return boxes;
  }
}

// `stacks` holds pairs: a sampled node, and its ancestor that comes next below this box.
class LeafFirstBox extends Box {
  stacks = [];

  static root(model) {
    const box = new LeafFirstBox(model, null, -1);
    for (let node = 1; node < model.size; node++) {
      if (model.now.self[node] > 0 || model.before?.self[node] > 0) box.add(node, node);
    }
    return box;
  }

  add(leaf, next) {
    this.weight += this.model.now.self[leaf];
    this.before += this.model.before?.self[leaf] ?? 0;
    if (next > 0) this.stacks.push(leaf, next);
  }

  makeChildren() {
    const {model, stacks} = this, boxes = new Map();
    for (let at = 0; at < stacks.length; at += 2) {
      const frame = model.frame[stacks[at + 1]];
      if (!boxes.has(frame)) boxes.set(frame, new LeafFirstBox(model, this, frame));
      boxes.get(frame).add(stacks[at], model.parent[stacks[at + 1]]);
    }
    return [...boxes.values()].sort((a, b) => b.weight - a.weight);
  }
}
