-- Stores and swaps Tally's values in the hash KEYS[1]. ARGV[1] names the operation.
-- A field holds a header, which is MARK and the field's expiry in Unix milliseconds, and then the value.

local MARK = 'tally1:'
local HEADER_BYTES = 22
local VERSION_BYTES = 7

local key, operation, field = KEYS[1], ARGV[1], ARGV[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function expiry_of(stored)
    local expiry = string.sub(stored, 1, #MARK) == MARK and tonumber(string.sub(stored, #MARK + 1, HEADER_BYTES))
    return expiry or error('WRONGTYPE')
end

local function value_of(stored)
    return string.sub(stored, HEADER_BYTES + 1)
end

if operation == 'read_all' or operation == 'delete' then
    local all = redis.call('HGETALL', key)
    for index = 2, #all, 2 do
        expiry_of(all[index])
        all[index] = value_of(all[index])
    end
    return operation == 'delete' and redis.call('DEL', key) or {now, all}
end

local stored = redis.call('HGET', key, field)
local expiry = stored and expiry_of(stored) or 0
local is_to_store = operation == 'swap'
    and ARGV[3] == (stored and string.sub(stored, -VERSION_BYTES) or '')
    and tonumber(ARGV[6]) <= now and now <= tonumber(ARGV[7])
if not is_to_store then
    return {0, now, stored and value_of(stored)}
end

-- The hash lasts as long as its latest field, so a new field clears out those that have expired.
local expired = {}
if not stored then
    local all = redis.call('HGETALL', key)
    for index = 2, #all, 2 do
        if expiry_of(all[index]) < now then
            table.insert(expired, all[index - 1])
        end
    end
end
expiry = math.max(expiry, tonumber(ARGV[5]), now + 1)
redis.call('HSET', key, field, string.format('%s%015.0f', MARK, expiry) .. ARGV[4])
for _, other in ipairs(expired) do
    redis.call('HDEL', key, other)
end
if redis.call('PTTL', key) < expiry - now then
    redis.call('PEXPIRE', key, string.format('%.0f', expiry - now))
end
return {1, now, false}
