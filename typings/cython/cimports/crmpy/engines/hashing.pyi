from crmpy.engines.hashing import Scheme as Scheme
from crmpy.engines.hashing import murmur32 as murmur32
from crmpy.engines.hashing import murmur64 as murmur64
from crmpy.engines.hashing import strnhash as strnhash
