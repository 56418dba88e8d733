// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the lists of numbers that export/digits.h writes.

class Digits {
  piece = 0;
  at = 0;

  constructor(pieces) {
    this.pieces = pieces;
    this.text = pieces[0];
  }

  hasMore() {
    return this.at < this.text.length || this.piece + 1 < this.pieces.length;
  }

  next() {
    if (this.at === this.text.length) {
      this.text = this.pieces[++this.piece];
      this.at = 0;
    }
    let value = 0, scale = 1, code;
    for (; (code = this.text.charCodeAt(this.at++)) >= 93; scale *= 32) value += (code - 93) * scale;
    return value + (code === 33 ? 31 : code - 61) * scale;
  }

  nextDifference() {
    const code = this.next();
    return code % 2 === 0 ? code / 2 : -(code + 1) / 2;
  }
}
