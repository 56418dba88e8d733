# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: check-fleet
check-fleet:
	@scripts/check fleet
