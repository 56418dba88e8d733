// SPDX-License-Identifier: GPL-2.0-or-later
// Figures as text.

const MILLISECOND = 1e6;
const SECOND = 1e9;

const percent = share => `${(100 * share).toFixed(2)}%`;
const integers = new Intl.NumberFormat('en', {maximumFractionDigits: 0});
const count = number => integers.format(number);
const counted = (number, thing) => `${count(number)} ${thing}${number === 1 ? '' : 's'}`;

function duration(nanoseconds) {
  if (nanoseconds >= 10 * SECOND) return `${(nanoseconds / SECOND).toFixed(2)} s`;
  return `${(nanoseconds / MILLISECOND).toFixed(nanoseconds > 0 && nanoseconds < MILLISECOND ? 3 : 1)} ms`;
}

// So much of an event: a time, or else a count.
const amount = (event, period) => event.isTime ? duration(period) : count(period);
const amountWithUnit = (event, period) => event.isTime ? duration(period) : counted(Math.round(period), 'event');

// As `dcprof diff` has it.
function ratio(before, after) {
  if (before === 0) return after === 0 ? '' : 'new';
  return after === 0 ? 'gone' : `${(after / before).toFixed(2)}x`;
}

// A time on the clock of --time, as it would be typed.
const seconds = nanoseconds => `${+(nanoseconds / SECOND).toFixed(6)}`;
