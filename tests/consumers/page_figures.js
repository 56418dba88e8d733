// SPDX-License-Identifier: GPL-2.0-or-later
// Compares the figures of the page with those of the command line. The arguments name the inputs.
'use strict';

const assert = require('node:assert/strict');
const {spawnSync} = require('node:child_process');
const {colourAt, drag, rows, run, says, typeRange} = require('./page_driver');

function dcprof(...words) {
  const {status, stdout, stderr} = spawnSync('dcprof', words, {encoding: 'utf8', maxBuffer: 1 << 28});
  if (/none of the \d+ samples.* matches/.test(stderr)) return null;
  assert.equal(status, 0, stderr);
  return stdout;
}

const firstEvent = (...words) => JSON.parse(dcprof(...words, '--format', 'json'))?.events[0];
const report = (...words) => firstEvent('report', '-l', ...words) ?? {samples: 0, period: 0, rows: []};

// What a cell says, in nanoseconds if it is a time, and half of its last digit.
function figure(text) {
  const [, whole, decimals = '', unit] = /^([\d,]+)(?:\.(\d+))?(%|x| ms| s| events?)?$/.exec(text);
  const scale = {' ms': 1e6, ' s': 1e9}[unit] ?? 1;
  return {value: +`${whole.replaceAll(',', '')}.${decimals}0` * scale, slack: 0.500001 * scale / 10 ** decimals.length};
}

const isShown = (text, value) => Math.abs(figure(text).value - value) <= figure(text).slack;

// The page calls code without a name after its image.
const isCalled = (name, {symbol}) => name === symbol || (symbol === '[unknown]' && name.startsWith('['));

async function allRows(page) {
  while (await page.locator('#functions .more').count() > 0) await page.click('#functions .more');
  return (await rows(page, 'functions', true)).filter(row => row.length > 1);
}

// Takes the first row that fits out of the list.
function take(shown, wanted, fits) {
  const index = shown.findIndex(fits);
  assert.ok(index >= 0, `${JSON.stringify(wanted)} is not among ${JSON.stringify(shown.slice(0, 9))}`);
  return shown.splice(index, 1)[0];
}

// Returns the report.
async function agrees(page, ...words) {
  const expected = report(...words);
  const [samples, period] = (await page.textContent('#selected')).split(/ samples?, /);
  assert.equal(figure(samples).value, expected.samples, words.join(' '));
  assert.ok(isShown(period, expected.period), `${period} is not ${expected.period}`);
  const shown = (await allRows(page)).filter(row => row[2] !== '0');
  if (shown.length > 0) assert.ok(isShown(shown[0][0], expected.rows[0].percent), 'the hottest comes first');
  for (const row of expected.rows) {
    take(shown, row, ([share, amount, count, , , name]) => isCalled(name, row) && isShown(share, row.percent) &&
        isShown(amount, row.period) && figure(count).value === row.samples);
  }
  assert.deepEqual(shown, []);
  return expected;
}

// The total of each function whose name is a plain word, against the folded stacks.
async function totalsAgree(page, ...words) {
  const stacks = dcprof('export', '-f', 'folded', '--weight', 'period', '--no-inline', ...words).trim().split('\n')
      .map(line => ({frames: line.replace(/ \d+$/, '').split(';').slice(1), period: +line.split(' ').at(-1)}));
  const shown = await allRows(page);
  const checked = shown.filter(row => /^\w+$/.test(row[5]) && shown.filter(other => other[5] === row[5]).length === 1);
  assert.ok(checked.some(row => row[5] === 'main'));
  for (const [, , , , total, name] of checked) {
    const expected = stacks.filter(({frames}) => frames.includes(name) || frames.includes(`${name}_[k]`))
        .reduce((sum, {period}) => sum + period, 0);
    assert.ok(isShown(total, expected), `${name}: ${total} is not ${expected}`);
  }
}

const length = async page => +await page.getAttribute('#to', 'placeholder');
const shownRange = async page => `${await page.inputValue('#from')}-${await page.inputValue('#to')}`;

run({
  async report(page, inputs) {
    const plain = await agrees(page, ...inputs);
    await totalsAgree(page, ...inputs);
    await page.click('#inline');
    assert.notDeepEqual((await agrees(page, '--inline', ...inputs)).rows, plain.rows);
  },

  async ranges(page, inputs) {
    const whole = await agrees(page, ...inputs), end = await length(page), counts = [];
    // In this order each From is beyond the To that is still in its field.
    const marks = ['', ...[0.2, 0.3, 0.5, 0.6, 0.8].map(part => +(part * end).toFixed(4)), ''];
    for (const [from, to] of [[0, 1], [2, 3], [4, 5], [1, 2], [3, 4], [5, 6]].map(pair => pair.map(index => marks[index]))) {
      await typeRange(page, from, to);
      assert.equal(await shownRange(page), `${from}-${to}`);
      await says(page, 'notice', /^$/);
      counts.push((await agrees(page, '--time', `${from}-${to}`, ...inputs)).samples);
    }
    assert.ok(counts.filter(count => count > 0 && count < whole.samples).length >= 2, 'the ranges cut the samples');

    await drag(page, 0.71, 0.23);
    await agrees(page, '--time', await shownRange(page), ...inputs);
    await page.selectOption('#thread', {index: 1});
    await agrees(page, '--time', await shownRange(page), '--tid', await page.inputValue('#thread'), ...inputs);
    await typeRange(page, 0.2, 0.1);
    await says(page, 'notice', /must end after it begins/);
    await says(page, 'selected', /^0 samples/);
  },

  // There are too many samples for the finest steps.
  async steps(page, inputs) {
    await agrees(page, ...inputs);
    await typeRange(page, 0.000203, 0.000707);
    const [, range] = /^Widened to (\S+) s/.exec(await page.textContent('#notice'));
    const [from, to] = range.split('-').map(Number);
    assert.ok(from < 0.000203 && from >= 0.00019 && to > 0.000707 && to <= 0.00072, range);
    assert.ok((await agrees(page, '--time', range, ...inputs)).samples > 0);
  },

  // The program waits, runs, and waits for 0.6 s.
  async waits(page) {
    const end = await length(page), tenths = [...Array(Math.floor(10 * end)).keys()].map(tenth => [tenth / 10, (tenth + 1) / 10]);
    const inside = tenths.findLast(range => report('--event', 'off-cpu', '--time', range.join('-')).period === 1e8);
    await typeRange(page, ...inside);
    await says(page, 'tracks', /ran 0\.0 ms, waited 100\.0 ms/);
    await page.click('#waits');
    assert.equal((await agrees(page, '--event', 'off-cpu', '--time', inside.join('-'))).samples, 1);
    assert.equal((await allRows(page))[0].slice(0, 6).join(), '100.00%,100.0 ms,1,100.00%,100.0 ms,doze');
    for (const range of ['-', `0.1234-${(end - 0.2).toFixed(3)}`]) {
      await typeRange(page, ...range.split('-'));
      await agrees(page, '--event', 'off-cpu', ...range === '-' ? [] : ['--time', range]);
    }
    await page.click('#inline');
    await agrees(page, '--event', 'off-cpu', '--inline', '--time', await shownRange(page));

    // Each colour covers as much of the track as its time does of the recording.
    const [red, , blue, alpha] = await colourAt(page, '#tracks canvas', (inside[0] + 0.05) / end, 0.5);
    assert.ok(red > blue && alpha === 255);
    const covered = await page.$eval('#tracks canvas', canvas => {
      const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height), parts = [0, 0];
      for (let at = 0; at < data.length; at += 4) parts[data[at] > data[at + 2] ? 1 : 0] += data[at + 3] / 255 / (data.length / 4);
      return parts;
    });
    ['cpu-clock', 'off-cpu'].forEach((event, index) => {
      const expected = report('--event', event).period / 1e9 / end;
      assert.ok(Math.abs(covered[index] - expected) < 0.05, `${event} covers ${covered[index]}, not ${expected}`);
    });
  },

  async diff(page, inputs) {
    const headline = await page.textContent('#headline'), expected = firstEvent('diff', ...inputs);
    assert.match(headline, / before, .* after /);
    assert.ok(dcprof('diff', ...inputs).split('\n').includes(headline), headline);
    assert.ok(expected.rows.some(row => row.significant));

    const listed = await allRows(page);
    const verdicts = await page.$$eval('#functions tbody td:nth-child(3)', cells => cells.map(cell => cell.title));
    const shown = listed.map((row, index) => [verdicts[index], ...row]).filter(row => row[3] !== '');
    for (const row of expected.rows) {
      const verdict = !row.significant ? 'within noise' : `${row.sigma > 0 ? 'grew' : 'shrank'} beyond noise`;
      const word = row.before_amount === 0 ? 'new' : row.after_amount === 0 ? 'gone' : null;
      take(shown, row, cells => isCalled(cells[8], row) && cells[0] === verdict && isShown(cells[1], row.before_amount) &&
          isShown(cells[2], row.after_amount) && (word ? cells[3] === word : isShown(cells[3], row.ratio)));
    }
    assert.deepEqual(shown, []);

    // The page judges totals itself. With one run on each side, its test is that of `dcprof diff`.
    if (expected.before_runs + expected.after_runs > 2) return;
    assert.deepEqual(await page.evaluate(() => functions.items.filter(({frame, self}) =>
      !self.isAllOf(functions.sums.whole) &&
      functions.sums.comparison.verdict(self) !== functions.sums.comparison.verdictOfDiff(frame, self))), []);
  },
});
