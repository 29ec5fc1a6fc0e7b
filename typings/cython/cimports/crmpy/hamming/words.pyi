from crmpy.hamming.words import draw as draw
from crmpy.hamming.words import select as select
