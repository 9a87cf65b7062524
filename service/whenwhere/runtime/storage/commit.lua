#!lua
-- Applies one shard's changes whole, or not at all if it has changed hands or Redis has gone back in time. The first
-- line makes Redis refuse the script before it starts when memory is full. Every key is declared, so a cluster that is
-- moving the slot does the same.
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return false end
-- Redis undoes nothing if a command fails halfway. This mark then stays, and stops every worker.
if #KEYS > 1 then redis.call('SET', KEYS[1], 'unfinished') end
local appends, key, position = tonumber(ARGV[3]), 2, 4
local new, overdue = {}, {}

-- Check-ins for histories that the worker has not read.
if appends > 0 then
  local stale, ttl_ms, trail_bytes, ids = KEYS[2], ARGV[4], tonumber(ARGV[5]), {}
  for i = 1, appends do
    local log, id, records = KEYS[2 + i], ARGV[5 + i], ARGV[5 + appends + i]
    local length = redis.call('APPEND', log, records)
    if length == #records then
      -- The keys of the others are renewed by the refresh that they now have coming.
      redis.call('PEXPIRE', log, ttl_ms)
      new[#new + 1] = id
    end
    if length % trail_bytes < #records then overdue[#overdue + 1] = id end
    local count = #ids
    ids[count + 1], ids[count + 2] = id, '1'
    if count >= 4000 or i == appends then
      redis.call('HSET', stale, unpack(ids))
      ids = {}
    end
  end
  key, position = 3 + appends, 6 + 2 * appends
end

-- While its slot moves, a key that the script has emptied is out of its reach.
local emptied = {}
for i = key, #KEYS do
  local name, last = ARGV[position], position + 1 + tonumber(ARGV[position + 1])
  if not emptied[KEYS[i]] then
    local fields = name == 'HDEL' and redis.call('HLEN', KEYS[i])
    local result = redis.call(name, KEYS[i], unpack(ARGV, position + 2, last))
    emptied[KEYS[i]] = name == 'HDEL' and result == fields
  end
  position = last + 1
end
redis.call('SET', KEYS[1], ARGV[2])
return { new, overdue }
