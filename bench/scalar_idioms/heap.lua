local floor = math.floor

local function insert(heap, item)
  local i = #heap + 1
  heap[i] = item
  while i > 1 and heap[floor(i / 2)].key > heap[i].key do
    local parent = floor(i / 2)
    heap[i], heap[parent] = heap[parent], heap[i]
    i = parent
  end
end

local function remove_least(heap)
  local top, last, size = heap[1], heap[#heap], #heap - 1
  heap[size + 1] = nil
  if size == 0 then return top end
  heap[1] = last
  local i = 1
  while 2 * i <= size do
    local child = 2 * i
    if child < size and heap[child + 1].key < heap[child].key then child = child + 1 end
    if heap[i].key <= heap[child].key then break end
    heap[i], heap[child] = heap[child], heap[i]
    i = child
  end
  return top
end

local heap, state, total = {}, 1, 0
for i = 0, 999999 do
  state = state * 48271 % 2147483647
  insert(heap, { key = state, id = i })
  if #heap > 5000 then total = total + remove_least(heap).key % 10 end
end
print(total)
