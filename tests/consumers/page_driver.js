// SPDX-License-Identifier: GPL-2.0-or-later
// What the tests of the page share. Each is a *case* that page.bats runs on a file that it has made.
'use strict';

const assert = require('node:assert/strict');

const ROW = 18;

// The text of each cell, with the title of a function's name in its place if `whole`.
const rows = (page, id, whole = false) => page.$$eval(`#${id} tbody tr`, (found, titles) => found.map(row =>
  [...row.cells].map(cell => titles && cell.querySelector('.name') ? cell.title : cell.textContent)), whole);

const says = async (page, id, pattern) => assert.match(await page.textContent(`#${id}`), pattern);

const clickRow = (page, id, name) => page.locator(`#${id} .name`).getByText(name, {exact: true}).first().click();

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

// As a person does it: into one field and then the other, each with Tab after it.
async function typeRange(page, from, to) {
  for (const [id, value] of Object.entries({from, to})) {
    await page.fill(`#${id}`, `${value}`);
    await press(page, 'Tab');
  }
}

// Across the timeline, between two parts of its width.
async function drag(page, from, to) {
  const {x, y, width} = await page.locator('#overview').boundingBox();
  await page.mouse.move(x + from * width, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 20);
  await page.mouse.up();
}

const hoverBox = (page, x, depth) => page.hover('#flame', {position: {x, y: (depth + 0.5) * ROW}});

// The red, green, blue and alpha of a canvas, at parts of its width and height.
const colourAt = (page, selector, x, y) => page.$eval(selector, (canvas, at) =>
  [...canvas.getContext('2d').getImageData(at.x * canvas.width, at.y * canvas.height, 1, 1).data], {x, y});

// The command line is: CASE FILE [ARGUMENT...]. The case gets the page and the arguments.
function run(cases) {
  const [, , name, file, ...given] = process.argv;
  return require('./browser')(async page => {
    await page.goto(`file://${require('node:path').resolve(file)}`);
    await cases[name](page, given);
  });
}

module.exports = {ROW, clickRow, colourAt, drag, hoverBox, press, rows, run, says, typeRange};
