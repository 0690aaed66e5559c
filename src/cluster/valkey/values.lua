-- Stores Tally's journals in the hash KEYS[1], and reads nothing in them. ARGV[1] names the operation.
-- A field holds MARK, its expiry as 15 digits of Unix milliseconds, and then the journal.

local MARK = 'tally1:'
local HEADER_BYTES = 22
-- An expiry is put off by this much more than is needed, so that most appends leave it as it is.
local SPARE_MILLIS = 30000
-- Hosts shorten a journal long before this, unless none can read it.
local MAX_BYTES = 262144

local key, operation, field = KEYS[1], ARGV[1], ARGV[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function expiry_of(stored)
    local expiry = string.sub(stored, 1, #MARK) == MARK and tonumber(string.sub(stored, #MARK + 1, HEADER_BYTES))
    return expiry or error('WRONGTYPE')
end

if operation == 'read_all' or operation == 'delete' then
    local all = redis.call('HGETALL', key)
    for index = 2, #all, 2 do
        expiry_of(all[index])
    end
    return operation == 'delete' and redis.call('DEL', key) or {now, all}
end

local stored = redis.call('HGET', key, field)
local expiry = stored and expiry_of(stored) or 0
if operation == 'read' then
    return {now, stored or '', expiry}
end

-- The hash lasts as long as its latest field, so a new field clears out those that have expired.
if not stored then
    local others, expired = redis.call('HGETALL', key), {}
    for index = 2, #others, 2 do
        if expiry_of(others[index]) < now then
            table.insert(expired, others[index - 1])
        end
    end
    for _, other in ipairs(expired) do
        redis.call('HDEL', key, other)
    end
    stored = string.rep(' ', HEADER_BYTES)
end

local kept_for, entry = tonumber(ARGV[3]), time[1] .. ' ' .. time[2] .. ' ' .. ARGV[4]
if operation == 'append' then
    assert(#stored < MAX_BYTES, 'WRONGTYPE')
    stored = stored .. entry
else
    -- A swap replaces the journal up to the field's byte `last`, if that still ends as it did.
    local last, ending = tonumber(ARGV[5]), ARGV[6]
    if string.sub(stored, last - #ending + 1, last) == ending then
        stored = string.sub(stored, 1, HEADER_BYTES) .. entry .. string.sub(stored, last + 1)
    end
end

local is_to_extend = expiry < now + kept_for
if is_to_extend then
    expiry = now + kept_for + SPARE_MILLIS
    stored = MARK .. string.format('%015.0f', expiry) .. string.sub(stored, HEADER_BYTES + 1)
end
redis.call('HSET', key, field, stored)
if is_to_extend and redis.call('PTTL', key) < expiry - now then
    redis.call('PEXPIRE', key, string.format('%.0f', expiry - now))
end
return operation == 'append' and {now, stored, expiry}
