// SPDX-License-Identifier: GPL-2.0-or-later
// shop.js SECONDS: spends its time in three functions, and prints the share of each by its own clock.
'use strict';
const zlib = require('zlib');

const data = require('crypto').randomBytes(1 << 16);
let sink = 0;

function mix(value) {
  for (let round = 0; round < 2000; round++) value = (Math.imul(value, 31) + round) | 0; // the loop of mix
  return value;
}

function validate() {
  for (let item = 0; item < 500; item++) {
    sink = mix(sink + item); // the call of mix
  }
}

function Ledger() {}
Ledger.prototype.settle = function (depth) {
  return depth < 2 ? depth : this.settle(depth - 1) + this.settle(depth - 2);
};

function compress() {
  sink = zlib.deflateSync(data).length;
}

// The time that this thread has been on a CPU.
const schedstat = require('fs').openSync('/proc/thread-self/schedstat');
function clock() {
  process.cpuUsage(); // It brings that up to date.
  const text = Buffer.alloc(64);
  require('fs').readSync(schedstat, text, 0, text.length, 0);
  return parseInt(text.toString());
}

function main(seconds) {
  const ledger = new Ledger();
  const parts = {validate, 'Ledger.settle': () => ledger.settle(27), compress};
  const spent = {};
  let total = 0;
  // Each turn may gain or lose a sample by chance, so turns are long.
  const calls = Math.min(20, 10 * seconds);
  console.error('ready');
  while (total < seconds * 1e9) {
    for (const name in parts) {
      const start = clock();
      for (let call = 0; call < calls; call++) parts[name](); // the call of each part
      const used = clock() - start;
      spent[name] = (spent[name] ?? 0) + used;
      total += used;
    }
  }
  for (const name in spent) console.log(`${name} ${100 * spent[name] / total}`);
  // The samples that a recorder has yet to name are lost at the exit. On a loaded machine they are many.
  setTimeout(() => {}, seconds > 1 ? 300 : 0);
}

main(Number(process.argv[2]));
