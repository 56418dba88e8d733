# SPDX-License-Identifier: GPL-2.0-or-later
# ledger.rb MODE [SECONDS]: see ../interpreters.bash.

def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def spin(seconds)
  finish = now + seconds
  while now < finish
    total = number = 0
    total += (number += 1) while number < 5000
  end
end

class Ledger
  def settle_all_of_the_accounts_that_are_open
    [1].each do
      yield
    end
  end
end

def trace = caller_locations.reject { |place| %w[each sleep].include?(place.label) }

def stop
  # Long enough for its table of lines to need a second block.
  a = [1, 2, 3].sum + [4, 5, 6].sum + [7, 8, 9].sum + [1, 2, 3].sum + [4, 5, 6].sum
  b = [a, a, a].sum + [a, a, a].sum + [a, a, a].sum + [a, a, a].sum + [a, a, a].sum
  trace.each { |place| puts "#{place.label} #{place.lineno}" }; puts 'ready'; sleep 600 + b
end

def park
  Thread.new { Ledger.new.settle_all_of_the_accounts_that_are_open { stop } }.join
end

def validate(seconds) = spin(seconds)
def settle(seconds) = [1].each { spin(seconds) }
def in_thread(seconds) = spin(seconds)

def timed(name, seconds)
  start = now
  send(name, seconds)
  puts "#{name} #{now - start}"
end

def shares(seconds)
  timed(:validate, seconds * 0.5)
  timed(:settle, seconds * 0.3)
  Thread.new { timed(:in_thread, seconds * 0.2) }.join
end

def lane_0 = yield
def lane_1 = yield
def lane_2 = yield

def churn(seconds)
  finish = now + seconds
  (1001..).each do |number|
    break if now > finish

    eval "def made_#{number} = spin(#{(number % 200).zero? ? 0.1 : 0.0005})"
    send("lane_#{number % 3}") { send("made_#{number}") }
    Object.remove_method("made_#{number}")
    GC.start(full_mark: false)
  end
end

def tidy(seconds)
  kept = Array.new(200_000) { |number| [number] }
  finish = now + seconds
  GC.start while now < finish && kept
end

$stdout.sync = true
send(ARGV[0], *ARGV.drop(1).map(&:to_f))
