-- The calls of bench/service. Users and items are drawn from a log's rows, and events come ten to a second of its time.
local users, items, newest, calls = {}, {}, 0, 0

function init(arguments)
  for line in io.lines(arguments[1]) do
    local user, item, time = line:match("^([^\t]+)\t([^\t]+)\t(%d+)")
    if time then
      users[#users + 1], items[#items + 1], newest = user, item, math.max(newest, tonumber(time))
    end
  end
end

function request()
  calls = calls + 1
  local user = users[math.random(#users)]
  if calls % 10 > 0 then
    return wrk.format("POST", "/recommend", nil, string.format('{"user":"%s"}', user))
  end
  local event = '{"events":[{"user":"%s","item":"%s","time":%.0f,"id":"%d"}]}'
  return wrk.format("POST", "/events", nil, event:format(user, items[math.random(#items)], newest + calls / 100, calls))
end
