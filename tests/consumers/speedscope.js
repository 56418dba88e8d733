// SPDX-License-Identifier: GPL-2.0-or-later
// speedscope.js FILE: prints "SELF NAME" for each row of speedscope's own table of functions.
'use strict';

require('./browser')(async page => {
  await page.goto(`file://${process.env.NODE_PATH}/speedscope/dist/release/index.html`);
  await page.setInputFiles('input[type=file]', process.argv[2]);
  await page.getByText('Sandwich').click();
  await page.waitForSelector('td:visible');
  const rows = await page.$$eval('tr:has(td):visible',
      found => found.map(row => [...row.cells].map(cell => cell.textContent)));
  for (const [, self, name] of rows) console.log(parseInt(self.replaceAll(',', '')), name);
}, {viewport: {width: 1200, height: 6000}});
