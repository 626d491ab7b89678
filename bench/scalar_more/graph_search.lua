local function make_graph(count)
  local graph, state = {}, 7
  for node = 1, count do
    local edges = {}
    for i = 1, 5 do
      state = state * 16807 % 2147483647
      edges[i] = { to = state % count + 1, weight = state % 9 + 1 }
    end
    graph[node] = edges
  end
  return graph
end

local function total_distance(graph, start)
  local distances = {}
  for node = 1, #graph do distances[node] = -1 end
  distances[start] = 0
  local queue, last, total, next = { start }, 1, 0, 1
  while next <= last do
    local node = queue[next]
    next = next + 1
    total = total + distances[node]
    local edges = graph[node]
    for i = 1, #edges do
      local edge = edges[i]
      if distances[edge.to] < 0 then
        distances[edge.to] = distances[node] + edge.weight
        last = last + 1
        queue[last] = edge.to
      end
    end
  end
  return total
end

local function count_by_light_edges(graph, start)
  local seen, pending, top, count = {}, { start }, 1, 0
  while top > 0 do
    local node = pending[top]
    top = top - 1
    if not seen[node] then
      seen[node] = true
      count = count + 1
      local edges = graph[node]
      for i = 1, #edges do
        local edge = edges[i]
        if edge.weight < 5 then
          top = top + 1
          pending[top] = edge.to
        end
      end
    end
  end
  return count
end

local graph, total = make_graph(5000), 0
for start = 1, 200 do total = total + total_distance(graph, start) + count_by_light_edges(graph, start) end
print(total)
