local function numbers(count)
  local items, state = {}, 12345
  for i = 1, count do
    state = state * 16807 % 2147483647
    items[i] = state % 1000000
  end
  return items
end

local function insertion_sort(items, low, high)
  for next = low + 1, high do
    local moved, place = items[next], next
    while place > low and items[place - 1] > moved do
      items[place] = items[place - 1]
      place = place - 1
    end
    items[place] = moved
  end
end

local floor = math.floor

local function quicksort(items, low, high)
  if high - low < 12 then return insertion_sort(items, low, high) end
  local pivot, i, j = items[floor((low + high) / 2)], low, high
  while i <= j do
    while items[i] < pivot do i = i + 1 end
    while items[j] > pivot do j = j - 1 end
    if i <= j then
      items[i], items[j] = items[j], items[i]
      i, j = i + 1, j - 1
    end
  end
  quicksort(items, low, j)
  quicksort(items, i, high)
end

local function sift_down(items, parent, count)
  while 2 * parent <= count do
    local child = 2 * parent
    if child < count and items[child] < items[child + 1] then child = child + 1 end
    if items[parent] >= items[child] then return end
    items[parent], items[child] = items[child], items[parent]
    parent = child
  end
end

local function heapsort(items)
  for start = floor(#items / 2), 1, -1 do sift_down(items, start, #items) end
  for count = #items, 2, -1 do
    items[1], items[count] = items[count], items[1]
    sift_down(items, 1, count - 1)
  end
end

local quick = numbers(400000)
quicksort(quick, 1, #quick)
local heap = numbers(200000)
heapsort(heap)
print(quick[123457] + heap[123457])
