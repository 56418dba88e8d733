// SPDX-License-Identifier: GPL-2.0-or-later
// All stacks as one tree. Nodes are numbered depth first, so those below node N are the ones from
// N + 1 up to end[N]. Node 0 is the root.

class Tree {
  constructor(written, frames, seriesCount) {
    const nodes = new Digits(written.nodes);
    const size = this.size = written.size;
    const parent = this.parent = new Int32Array(size);
    const frame = this.frame = new Int32Array(size).fill(-1);
    const end = this.end = new Int32Array(size).fill(size);
    this.hasFrame = new Uint8Array(frames);
    for (let node = 1; node < size; node++) {
      let above = node - 1;
      for (let steps = nodes.next(); steps > 0; steps--, above = parent[above]) end[above] = node;
      parent[node] = above;
      frame[node] = nodes.next();
      this.hasFrame[frame[node]] = 1;
    }

    // By series. The function of an *owner* has the samples as its own: for a wait, the one that waited.
    this.leaves = new Int32Array(seriesCount);
    this.owners = new Int32Array(seriesCount);
    for (let series = 0, leaf = 0, digits = new Digits(written.leaves); series < seriesCount; series++) {
      this.leaves[series] = leaf += digits.nextDifference();
      this.owners[series] = leaf - digits.next();
    }
  }

  children(node) {
    const found = [];
    for (let child = node + 1; child < this.end[node]; child = this.end[child]) found.push(child);
    return found;
  }

  // The nodes whose frame passes the test, but for those below another such node.
  outermost(isWanted) {
    const found = [];
    for (let node = 1; node < this.size;) {
      const isFound = isWanted(this.frame[node]);
      if (isFound) found.push(node);
      node = isFound ? this.end[node] : node + 1;
    }
    return found;
  }

  // The frames from a node up to an ancestor, without that.
  framesUp(node, ancestor = 0) {
    const frames = [];
    for (; node !== ancestor; node = this.parent[node]) frames.push(this.frame[node]);
    return frames;
  }
}
