"""The vault's Lua scripts. Each runs atomically on the keys of one conversation.

KEYS[1] is its index and KEYS[2] marks it as ended. The other keys are named `KEYS[1]:NAME`:

- `values:UNTIL:HOLD` is a batch: a hash of the values that end together, so that Redis itself
  erases them on time. Each write adds a ciphertext under its random id, and its tokens under
  `ID:tokens`.
- `log` is a list. Its head names the batches, and a line `STAMP BATCH ID` follows for each write.
  A stamp is a digest of the line before and of this write. So a hub that finds the line it last
  read in the same place knows that Redis still has exactly the writes that it has read.
- An approval's document is a hash under its own name.

The index is a set of these names, and of the digests of selected words, which begin with `word:`.
It outlives the rest, and a log that it does not list counts as lost. So Redis knows the words
whenever it knows a value.

ARGV[1] is the time and ARGV[2] the idle lifetime, both in milliseconds.
"""

_OPENING = """
if redis.call('EXISTS', KEYS[2]) == 1 then return 'ended' end
local now, idle = tonumber(ARGV[1]), tonumber(ARGV[2])
local function key(name) return KEYS[1] .. ':' .. name end
local log = key('log')
local function outlive(life)
  life = math.max(life, redis.call('PTTL', KEYS[1]))
  redis.call('PEXPIRE', KEYS[1], string.format('%d', life))
  redis.call('PEXPIRE', log, string.format('%d', life))
end
"""

_SURVEY = """
local function renew(batches)
  local longest = 1
  for _, batch in ipairs(batches) do
    local last, hold = string.match(batch, '(%d+):(%d+)')
    local life = math.max(math.min(idle, last - now), hold - now)
    if life > 0 then redis.call('PEXPIRE', key(batch), string.format('%d', life))
    else redis.call('DEL', key(batch)) end
    longest = math.max(longest, life)
  end
  outlive(longest)
end

local function append(before, batch, id)
  local line = redis.sha1hex(before .. ' ' .. batch .. ' ' .. id) .. ' ' .. batch .. ' ' .. id
  redis.call('RPUSH', log, line)
  return line
end

local function parts(line) return string.match(line, ' (%S+) (%S+)') end

-- Writes the log again without the batches that are gone.
local function keep_only(batches)
  local lines, is_kept, before = redis.call('LRANGE', log, 1, -1), {}, ''
  redis.call('DEL', log)
  if #batches == 0 then return redis.call('SREM', KEYS[1], 'log') end
  redis.call('RPUSH', log, table.concat(batches, ' '))
  for _, batch in ipairs(batches) do is_kept[batch] = true end
  for _, line in ipairs(lines) do
    local batch, id = parts(line)
    if is_kept[batch] then before = append(before, batch, id) end
  end
  outlive(1)
end

-- Gives the selected words and the batches that exist. Afterwards the log names no others.
local function survey(is_activity)
  local words, listed, batches = {}, {}, {}
  for _, member in ipairs(redis.call('SMEMBERS', KEYS[1])) do
    if string.sub(member, 1, 5) == 'word:' then words[#words + 1] = member
    elseif redis.call('EXISTS', key(member)) == 0 then redis.call('SREM', KEYS[1], member)
    elseif member == 'log' then
      for batch in string.gmatch(redis.call('LINDEX', log, 0), '%S+') do
        listed[#listed + 1] = batch
      end
    end
  end
  if is_activity and #listed > 0 then renew(listed) end
  for _, batch in ipairs(listed) do
    if redis.call('EXISTS', key(batch)) == 1 then batches[#batches + 1] = batch
    else redis.call('SREM', KEYS[1], batch) end
  end
  if #batches < #listed then keep_only(batches) end
  return words, batches
end

local function with_ciphertexts(lines)
  local writes = {}
  for _, line in ipairs(lines) do
    local batch, id = parts(line)
    writes[#writes + 1] = line
    writes[#writes + 1] = redis.call('HGET', key(batch), id) or ''
  end
  return writes
end

local function tokens_of(line)
  local batch, id = parts(line)
  return string.gmatch(redis.call('HGET', key(batch), id .. ':tokens') or '', '%S+')
end

-- ARGV[3] is how many writes the hub has read, and ARGV[4] the last one's line. Gives how many of
-- them still stand, which is all or none, and the lines after those.
local function unread(batches)
  if #batches == 0 then return 0, {} end
  local read = tonumber(ARGV[3])
  if read > 0 and redis.call('LINDEX', log, ARGV[3]) ~= ARGV[4] then read = 0 end
  return read, redis.call('LRANGE', log, string.format('%d', read + 1), -1)
end
"""

# ARGV[5] is 1 if this counts as activity. The script answers with how many of the hub's writes
# stand, the writes after those, and the words. It answers `unknown` if it finds no value and no
# `:open` key: Redis may then have lost the words, or the mark that the conversation has ended.
LOAD = (
    _OPENING
    + _SURVEY
    + """
local words, batches = survey(ARGV[5] == '1')
if #batches == 0 and redis.call('EXISTS', key('open')) == 0 then return 'unknown' end
local read, lines = unread(batches)
return {read, with_ciphertexts(lines), words}
"""
)

# ARGV[3] is 1 if this counts as activity, and ARGV[4] lists tokens. The script answers with those
# that it has, and with the newest write of each, the newest first.
PICK = (
    _OPENING
    + _SURVEY
    + """
local _, batches = survey(ARGV[3] == '1')
local lines = #batches > 0 and redis.call('LRANGE', log, 1, -1) or {}
local is_wanted, wanted, found, needed = {}, 0, {}, {}
for token in string.gmatch(ARGV[4], '%S+') do is_wanted[token], wanted = true, wanted + 1 end
for at = #lines, 1, -1 do
  local before = #found
  if before == wanted then break end
  for token in tokens_of(lines[at]) do
    if is_wanted[token] then is_wanted[token], found[#found + 1] = nil, token end
  end
  if #found > before then needed[#needed + 1] = lines[at] end
end
return {found, with_ciphertexts(needed)}
"""
)

# ARGV[5] lists the digests of selected words. ARGV[6] is 1 if these writes replace all others.
# ARGV[7] is how many more values would fit after these, by what the hub has read. Then batch, id,
# tokens and ciphertext repeat. Nothing is written over what the hub has not read, or if that may
# have taken the room. The script answers as LOAD does, but with its own last line in place of the
# words, or with no line if it has refused.
STORE = (
    _OPENING
    + _SURVEY
    + """
-- This changes nothing. A full Redis refuses a script only at its first write, if that could add.
redis.call('LPUSHX', key('none'), '')
local _, batches = survey(true)
local read, lines = unread(batches)
local reply, replaces = {read, with_ciphertexts(lines), ''}, ARGV[6] == '1'
if read ~= tonumber(ARGV[3]) or (replaces and #lines > 0) then return reply end
if #lines > 0 then
  local is_ours, room = {}, tonumber(ARGV[7])
  for i = 8, #ARGV, 4 do
    for token in string.gmatch(ARGV[i + 2], '%S+') do is_ours[token] = true end
  end
  for _, line in ipairs(lines) do
    for token in tokens_of(line) do
      room = room - 1
      if is_ours[token] or room < 0 then return reply end
    end
  end
end

local last, is_listed = lines[#lines] or ARGV[4], {}
if replaces or #batches == 0 then
  for _, batch in ipairs(batches) do redis.call('DEL', key(batch)) end
  redis.call('DEL', log)
  redis.call('RPUSH', log, '')
  batches, last = {}, ''
end
for _, batch in ipairs(batches) do is_listed[batch] = true end
for i = 8, #ARGV, 4 do
  local batch, id = ARGV[i], ARGV[i + 1]
  redis.call('HSET', key(batch), id, ARGV[i + 3], id .. ':tokens', ARGV[i + 2])
  redis.call('SADD', KEYS[1], batch)
  last = append(last, batch, id)
  if not is_listed[batch] then is_listed[batch], batches[#batches + 1] = true, batch end
end
redis.call('LSET', log, 0, table.concat(batches, ' '))
redis.call('SADD', KEYS[1], 'log')
for word in string.gmatch(ARGV[5], '%S+') do redis.call('SADD', KEYS[1], word) end
renew(batches)
reply[3] = last
return reply
"""
)

# The digests of selected words follow ARGV[2]. The `:open` key vouched that there were none.
KEEP_WORDS = (
    _OPENING
    + """
for i = 3, #ARGV do redis.call('SADD', KEYS[1], ARGV[i]) end
redis.call('DEL', key('open'))
outlive(idle)
return 'ok'
"""
)

# ARGV[3] is how long the document lasts, ARGV[4] its name and ARGV[5] its ciphertext.
KEEP_DOCUMENT = (
    _OPENING
    + """
redis.call('SADD', KEYS[1], ARGV[4])
redis.call('HSET', key(ARGV[4]), 'document', ARGV[5])
redis.call('PEXPIRE', key(ARGV[4]), ARGV[3])
outlive(tonumber(ARGV[3]))
return 'ok'
"""
)

# Unlike the others, it runs on one owner's list of conversations, KEYS[1]. ARGV[2] is how long each
# stays listed, and ARGV[3] is the one to add.
LIST = """
redis.call('ZADD', KEYS[1], ARGV[1], ARGV[3])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', string.format('%d', ARGV[1] - ARGV[2]))
redis.call('PEXPIRE', KEYS[1], ARGV[2])
"""

# One step of erasing. ARGV[1] is how long the mark lasts, and ARGV[2] a SCAN cursor. It gives the
# next cursor, which is 0 once no value is left. The index cannot be trusted to name them all, since
# Redis may have lost or evicted it. A full Redis takes the SET only because a DEL came first.
ERASE = """
if redis.call('GET', KEYS[2]) == 'swept' then return '0' end
for _, member in ipairs(redis.call('SMEMBERS', KEYS[1])) do
  redis.call('DEL', KEYS[1] .. ':' .. member)
end
redis.call('DEL', KEYS[1])
local step = redis.call('SCAN', ARGV[2], 'MATCH', KEYS[1] .. ':*', 'COUNT', 1000)
for _, key in ipairs(step[2]) do redis.call('DEL', key) end
local cursor = tostring(step[1])
redis.call('SET', KEYS[2], cursor == '0' and 'swept' or 'sweeping', 'PX', ARGV[1])
return cursor
"""
