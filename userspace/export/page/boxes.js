// SPDX-License-Identifier: GPL-2.0-or-later
// The boxes of the flame graph. A box's children are made when they are first drawn, so the work
// goes with what is on the screen. A box is known by its *path*: the frames that lead to it.

class Box {
  cost = new Cost();

  constructor(sums, parent, frame) {
    Object.assign(this, {sums, parent, frame, depth: parent ? parent.depth + 1 : 0});
  }

  get weight() { return this.sums.weight(this.cost); }

  get children() {
    return this.made ??= this.makeChildren().filter(box => box.weight > 0);
  }

  // From the root down to this one.
  get line() {
    const boxes = [];
    for (let box = this; box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  get path() { return this.line.slice(1).map(box => box.frame); }

  // Follows a path as far as it exists.
  find(path) {
    let box = this;
    for (const frame of path) {
      const child = box.children.find(other => other.frame === frame);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

class CallerFirstBox extends Box {
  constructor(sums, parent = null, node = 0) {
    super(sums, parent, sums.tree.frame[node]);
    this.node = node;
    this.cost.add(sums.total, node);
  }

  makeChildren() {
    return this.sums.tree.children(this.node).map(node => new CallerFirstBox(this.sums, this, node));
  }

  // The path of the box that shows a node of the tree.
  pathOf(node) {
    return this.sums.tree.framesUp(node).reverse();
  }
}

// `stacks` holds pairs: a sampled node, and its ancestor that comes next below this box.
class LeafFirstBox extends Box {
  stacks = [];

  static root(sums) {
    const box = new LeafFirstBox(sums, null, -1);
    for (let node = 1; node < sums.tree.size; node++) {
      if (sums.self.has(node)) box.add(node, node);
    }
    return box;
  }

  add(leaf, next) {
    this.cost.add(this.sums.self, leaf);
    if (next > 0) this.stacks.push(leaf, next);
  }

  makeChildren() {
    const {sums, stacks} = this, boxes = new Map();
    for (let at = 0; at < stacks.length; at += 2) {
      const frame = sums.tree.frame[stacks[at + 1]];
      if (!boxes.has(frame)) boxes.set(frame, new LeafFirstBox(sums, this, frame));
      boxes.get(frame).add(stacks[at], sums.tree.parent[stacks[at + 1]]);
    }
    return [...boxes.values()].sort((a, b) => b.weight - a.weight);
  }

  // A node has a box for each stack through it. This leads to that of the heaviest stack.
  pathOf(node) {
    const {tree, self, measure} = this.sums;
    let leaf = node;
    for (let other = node + 1; other < tree.end[node]; other++) {
      if (self[measure](other) > self[measure](leaf)) leaf = other;
    }
    return tree.framesUp(leaf, tree.parent[node]);
  }
}
