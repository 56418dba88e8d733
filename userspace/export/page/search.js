// SPDX-License-Identifier: GPL-2.0-or-later
// Which functions a search finds, and where they are.

class Search {
  // The words are plain text, or a regular expression where they are one. They are looked for in
  // the whole name and in the short one, as the graph and the tables show it.
  constructor(recording, words) {
    const text = words.replace(/^…|…$/g, '').toLowerCase();
    let pattern = null;
    try {
      pattern = new RegExp(words, 'i');
    } catch {
      // Such as "operator(", which is still found as text.
    }
    const isFound = name => name.toLowerCase().includes(text) || pattern?.test(name);
    this.recording = recording;
    this.matches = Uint8Array.from(recording.frames, ({name, short, label}, frame) => recording.isFunction(frame) &&
        (isFound(name) || isFound(short) || (text.startsWith(short.toLowerCase()) && label.toLowerCase().includes(text))));
  }

  // Whether it finds a function that was inlined everywhere.
  findsInlined() {
    const {hasFrame} = this.recording.tree(0);
    return this.matches.some((isMatch, frame) => isMatch && !hasFrame[frame]);
  }
}

// Leads through the places of some functions in the graph, the heaviest first.
class Tour {
  position = -1;

  constructor(sums, isWanted) {
    this.nodes = sums.places(isWanted);
    this.cost = this.nodes.reduce((cost, node) => cost.add(sums.total, node), new Cost());
  }

  // The next node, or with a `direction` of -1 the one before. Undefined if there is none.
  step(direction) {
    const {length} = this.nodes;
    if (length > 0) this.position = (Math.max(this.position + direction, -1) + length) % length;
    return this.nodes[this.position];
  }
}
