#!lua
-- Applies one batch whole, or not at all if any of its partitions has changed hands or Redis has gone back
-- in time. The first line makes Redis refuse the script before it starts when memory is full.
local position = 0

local function take()
  position = position + 1
  return ARGV[position]
end

-- The next list of arguments, which its length precedes.
local function list()
  local length = tonumber(take())
  position = position + length
  return unpack(ARGV, position - length + 1, position)
end

local expected, renewed = take(), take()
local partitions = { list() }
local tokens = {}
for i, owner in ipairs(redis.call('HMGET', KEYS[1], unpack(partitions))) do
  if owner ~= expected then return false end
  tokens[2 * i - 1], tokens[2 * i] = partitions[i], renewed
end
-- Redis may have gone back to before these parcels were made, which would then be made and applied again.
for _ = 1, tonumber(take()) do
  if redis.call('HEXISTS', KEYS[2], take()) == 0 then return false end
end
-- Redis undoes nothing if a command fails halfway. This mark then stays, and stops every worker.
if redis.call('HSETNX', KEYS[1], 'unfinished', 1) == 0 then return false end
redis.call('HSET', KEYS[1], unpack(tokens))

local function finished(result)
  redis.call('HDEL', KEYS[1], 'unfinished')
  return result
end

for _ = 1, tonumber(take()) do redis.call(list()) end

-- What remains appends check-ins to histories that the worker has not read.
local overdue = {}
if position == #ARGV then return finished(overdue) end
local user_start, history_start, ttl_ms, first_predictability = take(), take(), take(), take()
local record_bytes, max_trail = tonumber(take()), tonumber(take())
while position < #ARGV do
  local stale, count = take(), tonumber(take())
  for i = position + 1, position + 2 * count, 2 do
    local id, records = ARGV[i], ARGV[i + 1]
    local user, history = user_start .. id .. '}', history_start .. id .. '}'
    local added = math.floor(#records / record_bytes)
    local is_new = redis.call('APPEND', history, records) == #records
    if is_new then
      redis.call('HSET', user, 'predictability', first_predictability)
      added = added - 1
    end
    -- Redis is slow to turn a Lua number into an argument, so the usual one goes as text.
    local trail = added > 0 and redis.call('HINCRBY', stale, id, added == 1 and '1' or added) or 0
    if trail >= max_trail then overdue[#overdue + 1] = id end
    -- Someone who was already trailing has a refresh to come, which renews their keys.
    if is_new or trail == added then
      redis.call('PEXPIRE', history, ttl_ms)
      redis.call('PEXPIRE', user, ttl_ms)
    end
  end
  position = position + 2 * count
end
return finished(overdue)
