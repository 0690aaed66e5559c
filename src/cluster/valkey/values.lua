-- Stores Tally's journals in the hash KEYS[1], and reads nothing in them. ARGV[1] names the operation.
-- A field holds MARK, the field's expiry and then the journal. Times are Unix milliseconds, in 15 digits.

local MARK = 'tally1:'
local HEADER_BYTES = 22

local key, operation, field = KEYS[1], ARGV[1], ARGV[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function digits(millis)
    return string.format('%015.0f', millis)
end

-- Gives the journal and its expiry.
local function parts_of(stored)
    local expiry = string.sub(stored, 1, #MARK) == MARK and tonumber(string.sub(stored, #MARK + 1, HEADER_BYTES))
    return string.sub(stored, HEADER_BYTES + 1), expiry or error('WRONGTYPE')
end

if operation == 'read_all' or operation == 'delete' then
    local all = redis.call('HGETALL', key)
    for index = 2, #all, 2 do
        all[index] = parts_of(all[index])
    end
    return operation == 'delete' and redis.call('DEL', key) or {now, all}
end

local stored = redis.call('HGET', key, field)
local journal, expiry = '', 0
if stored then
    journal, expiry = parts_of(stored)
end

-- The hash lasts as long as its latest field, so a new field clears out those that have expired.
local function keep(for_millis)
    local others = stored and {} or redis.call('HGETALL', key)
    for index = 2, #others, 2 do
        others[index] = select(2, parts_of(others[index]))
    end
    expiry = math.max(expiry, now + for_millis)
    redis.call('HSET', key, field, MARK .. digits(expiry) .. journal)
    for index = 2, #others, 2 do
        if others[index] < now then
            redis.call('HDEL', key, others[index - 1])
        end
    end
    if redis.call('PTTL', key) < expiry - now then
        redis.call('PEXPIRE', key, string.format('%.0f', expiry - now))
    end
end

if operation == 'append' then
    journal = journal .. digits(now) .. ARGV[4]
    keep(tonumber(ARGV[3]))
elseif operation == 'swap' then
    -- The journal's first `length` bytes are replaced, if they still end as they did.
    local entry, length, ending = ARGV[4], tonumber(ARGV[5]), ARGV[6]
    if string.sub(journal, length - #ending + 1, length) == ending then
        journal = digits(now) .. entry .. string.sub(journal, length + 1)
    end
    keep(tonumber(ARGV[3]))
    return true
end
return {now, journal, expiry}
