from crmpy.engines.classic.stores.bloom import BloomFilter as BloomFilter
